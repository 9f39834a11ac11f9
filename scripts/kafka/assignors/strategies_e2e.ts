// Each strategy, in one group of kafkajs, platformatic and Java consumers that take turns to lead.
import { assert, assertEquals } from "@std/assert";
import { cooperativeSticky, range, roundRobin, sticky } from "@fenceline/assignors";
import { createTopic } from "../scenario.ts";
import { stopJavaMembers } from "./java_member.ts";
import { labels } from "./member.ts";
import { CLIENTS, MixedGroup, type Settled } from "./mixed_group.ts";

Deno.test.afterAll(stopJavaMembers);

/** Twelve in all, so that groups of up to four members divide them evenly. */
const PARTITION_COUNTS = [5, 7];

type Check = (before: Settled, after: Settled) => void;

/** Three turns of joins and leaves, with each client leading in one. `check` sees every step. */
async function takeTurns(strategy: string, topics: string[], check: Check): Promise<void> {
  await using group = new MixedGroup(topics);
  let leader = await group.join(CLIENTS[0], [strategy]);
  let before = await group.settled();

  async function step<T>(change: Promise<T>): Promise<T> {
    const result = await change;
    const after = await group.settled();
    assertEquals(after.protocol, strategy);
    check(before, after);
    await group.assertOneReaderEach();
    before = after;
    return result;
  }

  for (let turn = 0; turn < CLIENTS.length; turn++) {
    const [next, third] = [CLIENTS[(turn + 1) % 3], CLIENTS[(turn + 2) % 3]];
    const heir = await step(group.join(next, [strategy]));
    const visitor = await step(group.join(third, [strategy]));
    const twin = await step(group.join(next, [strategy]));
    assertEquals(group.leader(), leader);
    await step(group.leave(visitor));
    await step(group.leave(leader));
    await step(group.leave(twin));
    leader = heir;
  }
}

function createTopics(): Promise<string[]> {
  return Promise.all(PARTITION_COUNTS.map((count) => createTopic(count)));
}

for (const assignor of [range, roundRobin]) {
  Deno.test(`${assignor.name} gives the same result whichever client leads`, async () => {
    const names = await createTopics();
    const topics = names.map((name, index) => ({ name, partitions: PARTITION_COUNTS[index] }));
    await takeTurns(assignor.name, names, (_before, after) => {
      const members = [...after.members.values()];
      const expected = assignor.assign({
        topics,
        members: members.map(({ id }) => ({ id, topics: names })),
      });
      for (const { id, holds } of members) assertEquals(holds, labels(expected.get(id)!), id);
    });
  });
}

for (const { name } of [sticky, cooperativeSticky]) {
  Deno.test(`${name} moves only what it must, through every change of leader`, async () => {
    await takeTurns(name, await createTopics(), (before, after) => {
      for (const [member, { holds }] of after.members) {
        assertEquals(holds.length, 12 / after.members.size, member);
        const held = before.members.get(member)?.holds ?? [];
        const kept = holds.filter((partition) => held.includes(partition));
        assert(
          kept.length === Math.min(held.length, holds.length),
          `${member} went from ${held} to ${holds}`,
        );
      }
    });
  });
}
