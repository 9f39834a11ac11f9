// One consumer of topic "t", with the test playing its Kafka client. A message is its own offset.
import { type AckOutcome, Fence, type TopicPartitions } from "@fenceline/ack-fencing";
import type { ConsumeError } from "../fenced/consume_error.ts";
import { Consumption } from "../fenced/consumption.ts";
import { settingsFrom } from "../fenced/settings.ts";
import { type Membership, NO_OFFSET, type Position, type Source } from "../fenced/source.ts";
import type { FencedConsumer, FencingOptions, Job } from "../fenced/types.ts";
import { type Route, routedFence } from "./routed_fence.ts";
import { ProcessClock, VirtualTime } from "./virtual_time.ts";

export const LEASE_MS = 30_000;
/** Long enough for an ack that waits for company to have been sent. */
const ACK_DELAY_MS = 100;

/** A call of the handler, which waits until the test ends it. */
export interface Call extends Job<number> {
  finish(): void;
  fail(error: Error): void;
}

export class Rig implements Source<number> {
  readonly time = new VirtualTime();
  readonly clock = new ProcessClock(this.time);
  readonly fence = new Fence();
  readonly consumption: Consumption<number>;
  readonly consumer: FencedConsumer;
  readonly calls: Call[] = [];
  readonly outcomes: AckOutcome[] = [];
  readonly errors: ConsumeError[] = [];
  /** The group's offsets, by partition. */
  readonly committed: number[] = [];
  readonly commits: (Membership & { positions: Position[] })[] = [];
  /** Where the client was last told to fetch from, by partition. */
  readonly fetching: number[] = [];
  log = { start: 0, end: 1_000 };
  messageBytes = 1;
  commitError?: Error;
  closed = false;
  route: Route = (_method, _argument, call) => Promise.resolve(call());
  #membership = { memberId: "me", generation: 0 };

  constructor(options: Partial<FencingOptions<number>> = {}) {
    const settings = settingsFrom<number>({
      fence: routedFence(this.fence, (...call) => this.route(...call)),
      handler: (job) =>
        new Promise<void>((finish, fail) => this.calls.push({ ...job, finish, fail })),
      onAck: ({ outcome }) => this.outcomes.push(outcome),
      onError: (error) => this.errors.push(error),
      ...options,
    });
    this.consumption = new Consumption(this, settings, this.clock);
    this.consumer = this.consumption.consumer;
  }

  /** A rig that holds these partitions as of generation 1, and has fetched these offsets on each. */
  static async reading(
    partitions: number[],
    offsets: number[],
    options?: Partial<FencingOptions<number>>,
  ): Promise<Rig> {
    const rig = new Rig(options);
    await rig.sync(1, partitions);
    for (const partition of partitions) await rig.fetch(partition, offsets);
    return rig;
  }

  /** The messages that the handler has been given, in order. */
  get handled(): number[] {
    return this.calls.map(({ message }) => message);
  }

  get errorKinds(): string[] {
    return this.errors.map(({ kind }) => kind);
  }

  sync(generation: number, partitions: number[], memberId = "me"): Promise<void> {
    this.#membership = { memberId, generation };
    this.consumption.assigned({
      ...this.#membership,
      partitions: [{ topic: "t", partitions }],
      sentAt: this.time.now,
      leaseMs: LEASE_MS,
    });
    return this.time.advance(1);
  }

  /** Gives a function that says whether the JoinGroup may be sent yet. */
  async join(rebalance: "eager" | "cooperative"): Promise<() => boolean> {
    let sent = false;
    this.consumption.joining(this.#membership.memberId, rebalance).then(() => sent = true);
    await this.time.advance(1);
    return () => sent;
  }

  heartbeat(sentAt = this.time.now): Promise<void> {
    this.consumption.confirmed({ ...this.#membership, sentAt });
    return this.time.advance(1);
  }

  fetch(partition: number, offsets: number[]): Promise<void> {
    this.consumption.receive({ topic: "t", partition }, offsets);
    return this.time.advance(1);
  }

  /** Which of these partitions the client may fetch, and whether the broker may keep it waiting. */
  async plan(...partitions: number[]): Promise<[number[], boolean]> {
    const wanted = partitions.map((partition) => ({ topic: "t", partition }));
    const [plan] = await Promise.all([this.consumption.planFetch(wanted), this.time.advance(200)]);
    return [plan.partitions.map(({ partition }) => partition), plan.mayWait];
  }

  /** Lets the handler's calls of these indexes return. */
  async finish(...indexes: number[]): Promise<void> {
    for (const index of indexes) {
      this.calls[index].finish();
      await this.time.advance(ACK_DELAY_MS);
    }
  }

  offsetOf(message: number): number {
    return message;
  }

  sizeOf(): number {
    return this.messageBytes;
  }

  committedOffsets(topics: TopicPartitions[]): Promise<Position[]> {
    return Promise.resolve(
      positions(topics, (partition) => this.committed[partition] ?? NO_OFFSET),
    );
  }

  logOffsets(topics: TopicPartitions[], edge: "start" | "end"): Promise<Position[]> {
    return Promise.resolve(positions(topics, () => this.log[edge]));
  }

  commit(membership: Membership, positions: Position[]): Promise<void> {
    this.commits.push({ ...membership, positions });
    if (this.commitError) return Promise.reject(this.commitError);
    for (const { partition, offset } of positions) this.committed[partition] = offset;
    return Promise.resolve();
  }

  isRebalancing(error: unknown): boolean {
    return (error as Error).message === "rebalancing";
  }

  fetchFrom(positions: Position[]): void {
    for (const { partition, offset } of positions) this.fetching[partition] = offset;
  }

  close(): Promise<void> {
    this.closed = true;
    return Promise.resolve();
  }
}

export function positions(
  topics: TopicPartitions[],
  offsetOf: (partition: number) => number,
): Position[] {
  return topics.flatMap(({ topic, partitions }) =>
    partitions.map((partition) => ({ topic, partition, offset: offsetOf(partition) }))
  );
}
