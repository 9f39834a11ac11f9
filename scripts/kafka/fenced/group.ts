// A topic, a group that reads it, and fenced members whose handlers a scenario can hold back.
import type { AckOutcome, Delivery } from "@fenceline/ack-fencing";
import type { ConsumeError, FencedConsumer, FencingOptions } from "@fenceline/consumers/kafkajs";
import { times } from "../../random.ts";
import { committedOffsets, createTopic, produce, uniqueName, until } from "../scenario.ts";
import { type AnyMessage, consumeAs, type Member, type Variant } from "./clients.ts";
import type { CommitTamperer } from "./tampering.ts";

/** One call of a handler. */
export interface Call {
  offset: number;
  delivery: Delivery;
  signal: AbortSignal;
  /** Lets a held handler return. */
  finish(): void;
  outcome?: AckOutcome;
}

export interface ReaderOptions extends Partial<FencingOptions<AnyMessage>> {
  /** Which handlers wait for `finish`. */
  holds?(offset: number): boolean;
  instanceId?: string;
  tamper?: CommitTamperer;
}

export class Reader {
  readonly calls: Call[] = [];
  readonly errors: ConsumeError[] = [];
  readonly consumer: FencedConsumer;
  failure?: Error;

  constructor(member: Member, { holds, instanceId, tamper, handler, ...options }: ReaderOptions) {
    const callOf = new Map<Delivery, Call>();
    this.consumer = consumeAs({ ...member, instanceId }, {
      drainTimeoutMs: 100,
      onError: (error) => this.errors.push(error),
      onAck: ({ delivery, outcome }) => callOf.get(delivery)!.outcome = outcome,
      handler: async (job) => {
        const { promise, resolve: finish } = Promise.withResolvers<void>();
        const { delivery, signal } = job;
        const call = { offset: Number(job.message.offset), delivery, signal, finish };
        this.calls.push(call);
        callOf.set(delivery, call);
        if (holds?.(call.offset)) await promise;
        await handler?.(job);
      },
      ...options,
    }, tamper);
    this.consumer.done.catch((error) => this.failure = error);
  }

  /** The offsets that the handler was given on a partition, in order. */
  offsets(partition = 0): number[] {
    return this.#callsOn(partition).map(({ offset }) => offset);
  }

  /** Waits for the handler's nth call for a message. */
  call(partition: number, offset: number, nth = 1): Promise<Call> {
    return this.until(
      `offset ${offset} of partition ${partition} has been delivered ${nth} times`,
      () => this.#callsOn(partition).filter((call) => call.offset === offset)[nth - 1],
    );
  }

  /** Lets a handler return, and gives what became of its ack. */
  finish(call: Call): Promise<AckOutcome> {
    call.finish();
    return this.until("the ack has been answered", () => call.outcome);
  }

  /** Waits until it holds exactly one partition, and gives that. */
  async onlyPartition(): Promise<number> {
    await this.until("it holds one partition", () => this.consumer.grants().length === 1);
    return this.consumer.grants()[0].partition;
  }

  until<T>(what: string, probe: () => T): Promise<Exclude<NonNullable<T>, false>> {
    return until(what, probe, { state: () => this.state() });
  }

  state(): unknown {
    const { errors, failure } = this;
    return { errors, failure, grants: this.consumer.grants(), lastCalls: this.calls.slice(-3) };
  }

  #callsOn(partition: number): Call[] {
    return this.calls.filter(({ delivery }) => delivery.partition === partition);
  }
}

export class Group implements AsyncDisposable {
  readonly id = uniqueName("group");
  readonly readers: Reader[] = [];
  readonly member: Member;

  private constructor(variant: Variant, readonly topic: string, readonly partitions: number) {
    this.member = { ...variant, groupId: this.id, topic };
  }

  /** Makes a topic that has `messages` on each of its partitions. */
  static async create(variant: Variant, partitions: number, messages: number): Promise<Group> {
    const group = new Group(variant, await createTopic(partitions), partitions);
    if (messages > 0) await group.produce(messages);
    return group;
  }

  produce(messages: number): Promise<void> {
    const record = (i: number) => ({ partition: i % this.partitions, value: "message" });
    return produce(this.topic, times(messages * this.partitions, record));
  }

  join(options: ReaderOptions = {}): Reader {
    const reader = new Reader(this.member, options);
    this.readers.push(reader);
    return reader;
  }

  committed(): Promise<number[]> {
    return committedOffsets(this.id, this.topic);
  }

  /** Waits for these committed offsets, listed by partition. */
  async untilCommitted(expected: number[]): Promise<void> {
    let found: number[] = [];
    await until(
      `the committed offsets are ${expected}`,
      async () => `${found = await this.committed()}` === `${expected}`,
      { state: () => [found, ...this.readers.map((reader) => reader.state())] },
    );
  }

  /** Stops every member, after which no commit can still be on its way. */
  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.readers.map(({ consumer }) => consumer.stop()));
  }
}

/** A list by partition for a topic of two, of which `partition` gets the first value. */
export function pair(partition: number, its: number, others: number): number[] {
  return partition === 0 ? [its, others] : [others, its];
}

export function range(from: number, to: number): number[] {
  return times(to - from, (i) => from + i);
}
