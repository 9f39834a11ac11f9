import type { Buffer } from "node:buffer";
import type { Consumer, Message, MessagesStream, StreamOptions } from "@platformatic/kafka";
import { backoffMs } from "../fenced/clock.ts";
import type { Consumption } from "../fenced/consumption.ts";
import type { Position } from "../fenced/source.ts";
import { isAnswer } from "./errors.ts";

export type Subscription = Pick<StreamOptions, "topics" | "onDeserializationError">;
type Stream = MessagesStream<Buffer, Buffer, Buffer, Buffer>;

/**
 * Joins the group and passes on what is fetched. A stream cannot seek, and keeps messages from
 * before a rebalance, so each change of position gets a new stream that starts just where we are.
 */
export class Feed {
  readonly #client: Consumer;
  readonly #subscription: Subscription;
  readonly #consumption: Consumption<Message>;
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
    this.started = new Promise((resolve) => this.#open((stream) => resolve(this.#begin(stream))));
  }

  reopen(): void {
    if (!this.#joined) return;
    this.#stream?.destroy();
    this.#stream = undefined;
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
    this.reopen();
  }

  /** Calls back at once unless the client has to join; with no stream if that has failed. */
  #open(onOpen: (stream?: Stream) => void): void {
    const positions = this.#consumption.positions();
    const offsets = positions.map((at) => ({ ...at, offset: BigInt(at.offset) }));
    // "fail" leaves an offset that is out of range to us: the client would skip to the end.
    const options = { mode: "manual", fallbackMode: "fail", autocommit: false, offsets } as const;
    this.#client.consume({ ...this.#subscription, ...options }, (error, stream) => {
      if (error && !this.closed) this.#consumption.fail(error);
      onOpen(stream);
    });
  }

  #read(stream: Stream): void {
    this.#stream = stream;
    let checkDue = false;
    const checkRoom = async (): Promise<void> => {
      checkDue = false;
      if (this.#consumption.hasRoom()) return;
      stream.pause();
      await this.#consumption.room();
      if (stream === this.#stream) stream.resume();
    };
    stream.on("error", (error) => void this.#recover(stream, error));
    stream.on("data", (message) => {
      if (stream !== this.#stream) return;
      message.commit = refuseCommit;
      this.#failures = 0;
      this.#consumption.receive(message, [message]);
      // A fetch comes partition by partition, so pausing within it would hide the later partitions.
      if (!checkDue) queueMicrotask(checkRoom);
      checkDue = true;
    });
  }

  async #recover(stream: Stream, error: Error): Promise<void> {
    if (stream !== this.#stream) return;
    if (isAnswer(error, ["OFFSET_OUT_OF_RANGE"])) await this.#consumption.outOfRange();
    else this.#consumption.report("Could not fetch messages", error);
    await this.#consumption.delay(backoffMs(++this.#failures));
    if (stream === this.#stream) this.reopen();
  }
}

function refuseCommit(): never {
  throw new TypeError("A fenced message is committed by returning from the handler");
}
