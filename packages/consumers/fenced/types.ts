import type * as fencing from "@fenceline/ack-fencing";
import type { ConsumeError } from "./consume_error.ts";

// `deno doc` cannot link to another package's types.
/** @ignore */ type AckOutcome = fencing.AckOutcome;
/** @ignore */ type FenceDelivery = fencing.Delivery;
/** @ignore */ type Fencer = fencing.Fencer;
/** @ignore */ type Grant = fencing.Grant;

/** A message's topic, partition, generation and id: what its ack must quote. */
export type Delivery = Readonly<FenceDelivery>;

/** What a handler is given for one message. */
export interface Job<Message> {
  /** The client's own message. */
  message: Message;
  /** What an ack must quote. It is plain JSON, so it can travel to a remote worker. */
  delivery: Delivery;
  /** Fires once this delivery's ack can no longer count, as when its partition has been revoked. */
  signal: AbortSignal;
  /** 1 at first, and one more each time the handler has thrown or a remote ack has timed out. */
  attempt: number;
}

/** The fence's answer to the ack of a handler that has returned. */
export interface Ack {
  /** The delivery that was acked. */
  delivery: Delivery;
  /** `accepted` and `duplicate` settle the message. Anything else leaves it to be handled again. */
  outcome: AckOutcome;
}

/** How to consume. Times are in milliseconds. */
export interface FencingOptions<Message> {
  /** Handles one message. Returning acks it; after a throw it is called again for that message. */
  handler(job: Job<Message>): unknown;
  /**
   * Where to start on a partition with no committed offset. Default: true, which skips nothing.
   * False starts at its end, unless it was added while this consumer was running.
   */
  fromBeginning?: boolean;
  /** A `Fence` or a `FenceClient` for this group alone. Default: a new, in-process `Fence`. */
  fence?: Fencer;
  /** With `"remote"`, the handler only passes the delivery on, and a worker acks it at `fence`. */
  acks?: "local" | "remote";
  /** The most handlers that run at once. Default: 64, or `partitionConcurrency` if more. */
  concurrency?: number;
  /** The most that run at once on one partition. Default: 1, which keeps its messages in order. */
  partitionConcurrency?: number;
  /**
   * The most deliveries open at once, counted from each partition's first unsettled message. A
   * partition may always have `partitionConcurrency`. Default: 16 a handler, from 1,000 to 10,000.
   */
  maxOpen?: number;
  /** How long a handler or a remote worker may take before that is reported. Default: 60,000. */
  ackTimeoutMs?: number;
  /**
   * How long a rebalance or `stop` waits for work in progress, up to half of what is left of the
   * session. Default: 5,000.
   */
  drainTimeoutMs?: number;
  /** How often offsets are committed. Default: 1,000. */
  commitIntervalMs?: number;
  /** Told of each failure, which is then retried. Throw to stop. Default: `console.error`. */
  onError?(error: ConsumeError): unknown;
  /** Told the outcome of each local ack. Throw to stop. */
  onAck?(ack: Ack): unknown;
}

/** Where a partition's reading should go on from. */
export interface SeekTarget {
  /** The topic's name. */
  topic: string;
  /** The partition's number. */
  partition: number;
  /** The offset of the next message to handle. */
  offset: number | bigint | string;
}

/** A running consumer. */
export interface FencedConsumer {
  /** Settles once it has stopped. Rejects if the client gave up, or a callback of yours threw. */
  readonly done: Promise<void>;
  /** The partitions that it holds now, each with its generation. */
  grants(): Grant[];
  /**
   * Moves within a partition that it holds, at most to its end. Open deliveries are void. A seek
   * back does not rewind the committed offset.
   */
  seek(target: SeekTarget): void;
  /** Drains, commits, releases, leaves the group and closes the client. Never rejects. */
  stop(): Promise<void>;
}
