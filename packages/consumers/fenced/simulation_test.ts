// Whole groups of consumers, through random joins, stops, freezes, seeks and lost messages.
import { type Delivery, Fence, type Result } from "@fenceline/ack-fencing";
import { assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { routedFence } from "../testing/routed_fence.ts";
import { type Dice, SESSION_MS, SimulatedBroker } from "../testing/simulated_broker.ts";
import { SimulatedMember, type World } from "../testing/simulated_member.ts";
import { VirtualTime } from "../testing/virtual_time.ts";
import type { Job } from "./types.ts";

interface Setup {
  rebalance: World["rebalance"];
  fence: "in process" | "edge" | "edge, remote acks";
}

class Simulation implements World {
  readonly broker: SimulatedBroker;
  readonly rebalance: World["rebalance"];
  readonly faults: string[] = [];
  readonly #members: SimulatedMember[] = [];
  readonly #edge = new Fence();
  /** As `partition:offset`. */
  readonly #accepted = new Set<string>();
  #stormy = true;

  constructor(readonly setup: Setup, readonly dice: Dice) {
    const log = () => Array.from({ length: 100 }, (_, offset) => offset).filter(() => dice(5) > 0);
    this.broker = new SimulatedBroker(new VirtualTime(), dice, [log(), log(), log()]);
    this.rebalance = setup.rebalance;
  }

  loses = () => this.#stormy && this.dice(30) === 0;

  async run() {
    const { time, logs, committed } = this.broker;
    this.#addMember();
    for (let step = 0; step < 12; step++) {
      this.#disturb();
      await this.#advance(100 * this.dice(15));
    }
    this.#stormy = false;
    this.#addMember();
    const finished = () => logs.every((log, partition) => committed[partition] > log.at(-1)!);
    for (const deadline = time.now + 120_000; !finished() && time.now < deadline;) {
      await this.#advance(200);
    }
    if (!finished()) this.faults.push(`the group stalled at ${committed}`);
    if (this.broker.rewinds > 0) this.faults.push("a commit rewound the group");
  }

  async #advance(ms: number) {
    const { time, logs, committed } = this.broker;
    await time.advance(ms);
    logs.forEach((log, partition) => {
      const skipped = log.find((offset) =>
        offset < committed[partition] && !this.#accepted.has(`${partition}:${offset}`)
      );
      if (skipped !== undefined) this.faults.push(`${partition}:${skipped} was skipped`);
    });
  }

  #disturb() {
    const { clock, consumption: { consumer } } = this.#members[this.dice(this.#members.length)];
    const seekBack = () => {
      const [grant] = consumer.grants();
      if (!grant) return;
      consumer.seek({
        ...grant,
        offset: this.dice(1 + (this.broker.committed[grant.partition] ?? 0)),
      });
    };
    const disturbances = [
      () => this.#addMember(),
      () => this.broker.rebalance(),
      () => clock.soon(consumer.stop),
      () => clock.soon(seekBack),
      () => clock.freeze(this.dice(SESSION_MS)),
      () => clock.freeze(SESSION_MS + this.dice(2 * SESSION_MS)),
    ];
    disturbances[this.dice(disturbances.length)]();
  }

  #addMember() {
    const { setup, dice } = this;
    const fence = setup.fence === "in process" ? new Fence() : this.#edge;
    const member = new SimulatedMember(this, `m${this.#members.length}`, (member) => ({
      acks: setup.fence === "edge, remote acks" ? "remote" : "local",
      concurrency: 1 + dice(6),
      partitionConcurrency: 1 + dice(3),
      maxOpen: 3 + dice(20),
      ackTimeoutMs: 1_000,
      drainTimeoutMs: 100 * dice(5),
      commitIntervalMs: 100 * dice(8),
      onError() {},
      handler: (job) => this.#handle(member, job),
      fence: routedFence(fence, (method, argument, call) => {
        const serve = method === "acknowledge"
          ? this.#judge(member, argument as Delivery[], call)
          : call;
        return setup.fence === "in process" ? Promise.resolve(serve()) : member.request(serve);
      }),
    }));
    this.#members.push(member);
  }

  async #handle(member: SimulatedMember, { delivery }: Job<number>) {
    const { time } = this.broker;
    const duration = () => this.#stormy && this.dice(20) === 0 ? 3_000 : 10 * this.dice(10);
    await member.clock.sleep(duration());
    if (this.loses()) throw new Error("the handler failed");
    if (this.setup.fence !== "edge, remote acks" || this.loses()) return;
    time.at(
      time.now + duration(),
      () => this.#record([delivery], this.#edge.acknowledge([delivery])),
    );
  }

  /** An ack must not count if, when it was sent, Kafka had given its partition to someone else. */
  #judge({ memberId }: SimulatedMember, acks: Delivery[], call: () => unknown) {
    const { owners } = this.broker;
    return () => {
      const results = call() as Result[];
      for (const { partition } of this.#record(acks, results)) {
        const owner = owners[partition] ?? memberId;
        if (owner !== memberId) this.faults.push(`${memberId} acked ${owner}'s partition`);
      }
      return results;
    };
  }

  #record(acks: Delivery[], results: Result[]) {
    const accepted = acks.filter((_, i) => results[i].outcome === "accepted");
    for (const ack of accepted) this.#accepted.add(`${ack.partition}:${parseInt(ack.messageId)}`);
    return accepted;
  }
}

const rolls = fc.noShrink(fc.noBias(fc.iterator(fc.nat(), { minLength: Infinity })));
const numRuns = Number(Deno.env.get("SIMULATION_RUNS") ?? 40);

for (const rebalance of ["eager", "cooperative"] as const) {
  for (const fence of ["in process", "edge", "edge, remote acks"] as const) {
    Deno.test(`no skip, rewind, stall or zombie ack: ${rebalance}, ${fence}`, async () => {
      const holds = fc.asyncProperty(rolls, async (rolls) => {
        const simulation = new Simulation(
          { rebalance, fence },
          (bound) => rolls.next().value! % bound,
        );
        await simulation.run();
        assertEquals(simulation.faults, []);
      });
      await fc.assert(holds, { seed: 1, numRuns });
    });
  }
}
