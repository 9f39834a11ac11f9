// A consumer is frozen in mid-message until the group has moved on, and then resumed.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { assertEquals } from "@std/assert";
import { FenceClient } from "@fenceline/ack-fencing/client";
import {
  Admin,
  ConfigResourceTypes,
  IncrementalAlterConfigOperationTypes,
} from "@platformatic/kafka";
import { DENO } from "../../command.ts";
import { startWorker } from "../../edge/workerd.ts";
import { brokerAddress, until } from "../scenario.ts";
import { BOTH_CLIENTS, KIP_848, testEach, type Variant } from "./clients.ts";
import { Group, range } from "./group.ts";
import type { ZombieEvent, ZombiePlan } from "./zombie.ts";

const SESSION_MS = 5_000;
const HELD_OFFSET = 2;

class Zombie implements AsyncDisposable {
  #events: ZombieEvent[] = [];
  readonly #child;
  readonly #exit: Promise<unknown>;

  constructor(plan: ZombiePlan) {
    const args = ["run", "-A", join(import.meta.dirname!, "zombie.ts"), JSON.stringify(plan)];
    this.#child = spawn(DENO, args, { stdio: ["pipe", "pipe", "inherit"] });
    this.#exit = once(this.#child, "close");
    createInterface(this.#child.stdout).on("line", (line) => this.#events.push(JSON.parse(line)));
  }

  until(what: string, matches: (event: ZombieEvent) => boolean): Promise<ZombieEvent> {
    const state = (): unknown => this.#events.slice(-10);
    return until(`the zombie ${what}`, () => this.#events.find(matches), { state });
  }

  freeze(): void {
    Deno.kill(this.#child.pid!, "SIGSTOP");
  }

  resume(): void {
    this.#events = [];
    Deno.kill(this.#child.pid!, "SIGCONT");
  }

  /** Lets the handler on a partition return, and says whether its ack counted. */
  async finish(partition: number): Promise<boolean> {
    this.#child.stdin.write(`${partition}\n`);
    const event = await this.until(
      "acks",
      (event) =>
        event.type === "ack" && event.partition === partition && event.offset === HELD_OFFSET,
    );
    return event.type === "ack" && event.counted;
  }

  async stop(): Promise<void> {
    this.#child.stdin.end();
    await this.#exit;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.#exit;
  }
}

/** Under KIP-848 the session timeout is the group's, and is kept by the broker. */
async function shortenSession(groupId: string): Promise<void> {
  const admin = new Admin({ clientId: "admin", bootstrapBrokers: [brokerAddress()] });
  const configOperation = IncrementalAlterConfigOperationTypes.SET;
  const configs = [{
    name: "consumer.session.timeout.ms",
    configOperation,
    value: `${SESSION_MS}`,
  }];
  const resource = { resourceType: ConfigResourceTypes.GROUP, resourceName: groupId, configs };
  await admin.incrementalAlterConfigs({ resources: [resource] }).finally(() => admin.close());
}

interface Aftermath {
  /** Whether the ack counted that was sent on waking, before the zombie could hear from anyone. */
  onWaking: boolean;
  /** Whether the ack counted that was sent once the zombie was a member again. */
  afterRejoining: boolean;
  committed: number[];
}

async function haunt(
  variant: Variant,
  fencingOf: (group: string) => ZombiePlan["fencing"],
): Promise<Aftermath> {
  await using group = await Group.create(variant, 2, 10);
  if (variant === KIP_848) await shortenSession(group.id);
  const fencing = fencingOf(group.id);
  const member = { ...group.member, sessionMs: SESSION_MS };
  await using zombie = new Zombie({ member, heldOffset: HELD_OFFSET, fencing });
  for (const partition of [0, 1]) {
    await zombie.until(
      "is in mid-message",
      (e) => e.type === "holding" && e.partition === partition,
    );
  }
  await group.untilCommitted([HELD_OFFSET, HELD_OFFSET]);

  zombie.freeze();
  const fence = typeof fencing === "string" ? undefined : new FenceClient(fencing);
  const successor = group.join({ fence });
  await group.untilCommitted([10, 10]);
  const acked = zombie.finish(0);
  zombie.resume();
  const onWaking = await acked;
  await zombie.until("is a member again", ({ type }) => type === "owning");
  const afterRejoining = await zombie.finish(1);

  const committed = await group.committed();
  if (fencing !== "none") {
    await zombie.stop();
    assertEquals(await group.committed(), committed);
    for (const partition of [0, 1]) {
      assertEquals(new Set(successor.offsets(partition)), new Set(range(HELD_OFFSET, 10)));
    }
  }
  return { onWaking, afterRejoining, committed };
}

const HARMLESS: Aftermath = { onWaking: false, afterRejoining: false, committed: [10, 10] };
const VARIANTS = [...BOTH_CLIENTS, KIP_848];

testEach("the in-process fence refuses a zombie's acks", VARIANTS, async (variant) => {
  assertEquals(await haunt(variant, () => "in process"), HARMLESS);
});

testEach("the Worker refuses a zombie's acks", VARIANTS, async (variant) => {
  await using worker = await startWorker();
  const token = await worker.token();
  assertEquals(await haunt(variant, (group) => ({ url: worker.url, group, token })), HARMLESS);
});

testEach(
  "with no fence, a zombie's ack counts and rewinds the group",
  BOTH_CLIENTS,
  async (variant) => {
    const { afterRejoining, committed } = await haunt(variant, () => "none");
    assertEquals(afterRejoining, true);
    assertEquals(committed[1], HELD_OFFSET + 1);
  },
);
