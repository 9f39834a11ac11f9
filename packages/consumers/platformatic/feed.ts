import type { Buffer } from "node:buffer";
import {
  type Consumer,
  defaultConsumerOptions,
  DeserializationErrorActions,
  type DeserializationErrorHandler,
  kOptions,
  type Message,
  type MessagesStream,
  type StreamOptions,
} from "@platformatic/kafka";
import { backoffMs } from "../fenced/clock.ts";
import type { Consumption } from "../fenced/consumption.ts";
import { nameOf, type Position } from "../fenced/source.ts";
import { isAnswer } from "./errors.ts";
import { Fetches } from "./fetches.ts";
import { Unreadable } from "./unreadable.ts";

export type Subscription = Pick<StreamOptions, "topics" | "onDeserializationError">;
type Stream = MessagesStream<Buffer, Buffer, Buffer, Buffer>;

/** Java's default. The client's own, 50 MiB, would let one partition fill the whole buffer. */
const MAX_BYTES_PER_PARTITION = 1 << 20;
/** kafkajs's default. The client's own, 50 MiB of small messages, takes gigabytes once decoded. */
const MAX_BYTES = 10 << 20;
const { CONTINUE, SKIP } = DeserializationErrorActions;

/**
 * Joins the group and passes on what is fetched. A stream cannot seek, and keeps messages from
 * before a rebalance, so each change of position gets a new stream that starts just where we are.
 */
export class Feed {
  readonly #client: Consumer;
  readonly #subscription: Subscription;
  readonly #consumption: Consumption<Message>;
  readonly #unreadable = new Unreadable();
  readonly fetches: Fetches;
  #stream?: Stream;
  #joined = false;
  #failures = 0;
  closed = false;
  /** Resolves once the first join has succeeded or failed. */
  readonly started: Promise<void>;

  constructor(client: Consumer, subscription: Subscription, consumption: Consumption<Message>) {
    this.#client = client;
    this.#subscription = subscription;
    this.#consumption = consumption;
    this.fetches = new Fetches(client, consumption, this.#unreadable, () => this.#stream);
    this.started = new Promise((resolve) => this.#open((stream) => resolve(this.#begin(stream))));
  }

  reopen(): void {
    if (!this.#joined) return;
    this.#stream?.destroy();
    this.#stream = undefined;
    this.#unreadable.retry();
    // Without a member id, `consume` would start a second join. The one under way brings us back here.
    if (this.closed || this.#client.memberId === null) return;
    this.#open((stream) => stream && this.#read(stream));
  }

  /** Keeps the client's `getLag` true. */
  noteCommit(positions: Position[]): void {
    for (const { topic, partition, offset } of positions) {
      this.#stream?.offsetsCommitted.set(`${topic}:${partition}`, BigInt(offset));
    }
  }

  close(): void {
    this.closed = true;
    this.reopen();
  }

  /** The first stream is only a way to join the group. */
  #begin(stream?: Stream): void {
    if (!stream) return;
    // The client would drop the subscription each time that the last stream closes.
    this.#client.topics.trackAll(...this.#subscription.topics);
    this.#stream = stream.on("error", () => {});
    this.#joined = true;
    this.#client.metadata({ topics: this.#subscription.topics }, (_error, metadata) => {
      for (const [topic, { partitionsCount }] of metadata?.topics ?? []) {
        this.#consumption.subscribed(topic, partitionsCount);
      }
    });
    this.reopen();
  }

  /** Calls back at once unless the client has to join; with no stream if that has failed. */
  #open(onOpen: (stream?: Stream) => void): void {
    const positions = this.#consumption.positions();
    const offsets = positions.map((at) => ({ ...at, offset: BigInt(at.offset) }));
    // "fail" leaves an offset that is out of range to us: the client would skip to the end.
    const options = { mode: "manual", fallbackMode: "fail", autocommit: false, offsets } as const;
    const { maxBytes, maxBytesPerPartition = MAX_BYTES_PER_PARTITION } = this.#client[kOptions];
    this.#client.consume({
      ...options,
      topics: this.#subscription.topics,
      maxBytes: maxBytes === defaultConsumerOptions.maxBytes ? MAX_BYTES : maxBytes,
      maxBytesPerPartition,
      onDeserializationError: this.#onDeserializationError,
    }, (error, stream) => {
      if (error && !this.closed) this.#consumption.fail(error);
      onOpen(stream);
    });
  }

  #read(stream: Stream): void {
    this.#stream = stream;
    stream.on("error", (error) => void this.#recover(stream, error));
    stream.on("data", (message) => {
      if (stream !== this.#stream) return;
      message.commit = refuseCommit;
      this.#failures = 0;
      if (this.#unreadable.blocks(message, Number(message.offset))) return;
      this.#consumption.receive(message, [message]);
    });
  }

  /** The client's `FAIL` would end the stream, and with it the reading of every other partition. */
  readonly #onDeserializationError: DeserializationErrorHandler = (context) => {
    const { topic, partition, error } = context;
    const offset = Number(context.offset);
    if (this.#unreadable.blocks(context, offset)) return SKIP;
    const action = this.#subscription.onDeserializationError?.(context);
    if (action === SKIP || action === CONTINUE) return action;
    const failures = this.#unreadable.add({ topic, partition, offset });
    this.#consumption.report(`Failed to deserialize offset ${offset} of ${nameOf(context)}`, error);
    void this.#reopenLater(this.#stream, failures);
    return SKIP;
  };

  async #recover(stream: Stream, error: Error): Promise<void> {
    if (stream !== this.#stream) return;
    if (isAnswer(error, ["OFFSET_OUT_OF_RANGE"])) await this.#consumption.outOfRange();
    else this.#consumption.report("Could not fetch messages", error);
    await this.#reopenLater(stream, ++this.#failures);
  }

  async #reopenLater(stream: Stream | undefined, failures: number): Promise<void> {
    await this.#consumption.delay(backoffMs(failures));
    if (stream === this.#stream) this.reopen();
  }
}

function refuseCommit(): never {
  throw new TypeError("A fenced message is committed by returning from the handler");
}
