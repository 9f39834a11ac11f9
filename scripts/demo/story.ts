import type { AckOutcome, Delivery, Fencer, Grant } from "@fenceline/ack-fencing";
import { cooperativeSticky, type Member } from "@fenceline/assignors";

const TOPIC = { name: "orders", partitions: 4 };

/** Offsets repeat across partitions and owners, which is what makes a late ack dangerous. */
const MESSAGE_ID = "42";

type Print = (line: string) => void;

/**
 * Takes a group through a cooperative rebalance, and says who holds what and what became of each
 * ack. Throws if anything is not as promised.
 */
export async function tellStory(fence: Fencer, print: Print): Promise<void> {
  const group = new DemoGroup(fence, print);

  print(`Two members share the ${TOPIC.partitions} partitions of "${TOPIC.name}".`);
  group.join("alice");
  group.join("bob");
  const first = await group.rebalance();
  expect(first.length === TOPIC.partitions, "the first assignment places every partition");
  await deliver(fence, first);
  print(`Message ${MESSAGE_ID} of every partition is delivered, and none is acked yet.`);

  print("\ncarol joins. Round one only revokes, so that no partition has two readers.");
  group.join("carol");
  const second = await group.rebalance();
  const revoked = first.filter((held) => !second.includes(held));
  expect(revoked.length === 1 && second.length === 3, "round one revokes one partition");
  const [old] = revoked;

  print("Round two hands the partition over.");
  const third = await group.rebalance();
  const current = third.find((held) => held.partition === old.partition);
  expect(current?.memberId === "carol", "round two gives carol the revoked partition");
  expect(second.every((held) => third.includes(held)), "round two moves nothing else");
  await deliver(fence, [current]);
  print(`Message ${MESSAGE_ID} of ${nameOf(old)} was never acked, so carol is delivered it again.`);

  print("\nThe acks arrive.");
  const acks: [Held, AckOutcome, string][] = [
    [old, "stale-generation", "the old owner, late"],
    [current, "accepted", "the new owner"],
    [current, "duplicate", "the same ack again"],
    [second[0], "accepted", "a partition that stayed put"],
  ];
  for (const [held, promised, who] of acks) {
    const [{ outcome }] = await fence.acknowledge([deliveryUnder(held)]);
    const ack = `${nameOf(held)}@${held.generation} message ${MESSAGE_ID}`;
    print(`  ${held.memberId.padEnd(6)} ${ack} -> ${outcome.padEnd(17)} ${who}`);
    expect(outcome === promised, `the ack of ${who} is answered ${promised}, not ${outcome}`);
  }
}

interface Held extends Grant {
  memberId: string;
}

/** Plays the broker's part, and the members': it assigns, and claims what is newly assigned. */
class DemoGroup {
  readonly #fence: Fencer;
  readonly #print: Print;
  readonly #members: Member[] = [];
  #held: Held[] = [];
  #generation = 0;

  constructor(fence: Fencer, print: Print) {
    this.#fence = fence;
    this.#print = print;
  }

  join(id: string): void {
    this.#members.push({ id, topics: [TOPIC.name] });
  }

  /** Runs one round, and gives what is held after it. A grant that is kept is the same object. */
  async rebalance(): Promise<Held[]> {
    const assignment = cooperativeSticky.assign({ topics: [TOPIC], members: this.#members });
    const held: Held[] = [];
    this.#generation++;
    for (const member of this.#members) {
      member.owned = assignment.get(member.id)!;
      member.generation = this.#generation;
      for (const partition of member.owned.flatMap(({ partitions }) => partitions)) {
        const kept = this.#held.find((h) => h.memberId === member.id && h.partition === partition);
        held.push(kept ?? await this.#claim(member.id, partition));
      }
    }
    // Nobody releases: the fence must not need the old owner's help.
    this.#held = held;
    this.#printHoldings();
    return held;
  }

  async #claim(memberId: string, partition: number): Promise<Held> {
    const [result] = await this.#fence.claim({
      memberId,
      groupGeneration: this.#generation,
      partitions: [{ topic: TOPIC.name, partitions: [partition] }],
    });
    expect(result.outcome === "granted", `${memberId} is granted ${nameOf(result)}`);
    return { ...result, memberId };
  }

  #printHoldings(): void {
    const columns = this.#members.map(({ id }) => {
      const grants = this.#held.filter(({ memberId }) => memberId === id);
      const names = grants.map((grant) => `${nameOf(grant)}@${grant.generation}`);
      return `${id}: ${names.join(" ") || "nothing"}`.padEnd(29);
    });
    this.#print(`  ${columns.join(" ").trimEnd()}`);
  }
}

async function deliver(fence: Fencer, grants: Grant[]): Promise<void> {
  const results = await fence.deliver(grants.map(deliveryUnder));
  expect(results.every(({ outcome }) => outcome === "opened"), "every delivery is opened");
}

function deliveryUnder(grant: Grant): Delivery {
  return { ...grant, messageId: MESSAGE_ID };
}

function nameOf({ topic, partition }: Grant): string {
  return `${topic}-${partition}`;
}

function expect(condition: boolean, promise: string): asserts condition {
  if (!condition) throw new Error(`the demo expected that ${promise}`);
}
