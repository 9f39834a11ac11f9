import { setMaxListeners } from "node:events";
import type { Delivery, Grant } from "@fenceline/ack-fencing";
import { OffsetWindow } from "./offset_window.ts";
import { NO_OFFSET, type Partition } from "./source.ts";

/**
 * One unbroken reading of one partition, under one grant. Whatever breaks it (a revocation, a seek,
 * a lapsed lease) ends it for good, so that a late reply or handler can touch only a dead object.
 */
export class Tenure<Message> implements Partition {
  readonly topic: string;
  readonly partition: number;
  readonly #refetches: number;
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;

  /** `revoked` is no longer assigned, but still draining. */
  state: "assigned" | "revoked" | "ended" = "assigned";
  grant?: Grant;
  /** After a seek, our own earlier grant, which is ours to release until it has been replaced. */
  inherited?: Grant;
  /** The grant to take over, if a plain claim will not do. */
  rival?: Grant;
  /** We ask the fence for a grant only once the broker has confirmed us after this time. */
  doubtedAt = -Infinity;

  /** Empty, and closed to messages, until we know where to start. */
  window = new OffsetWindow<Message>(Infinity);
  committedOffset = NO_OFFSET;
  /** The highest offset sent for commit. The broker may have it even if the request failed. */
  attemptedOffset = NO_OFFSET;
  /** Where the user asked to go on from, if a seek began this tenure. */
  soughtOffset?: number;

  /** Handlers that are running. */
  running = 0;
  /** Messages that wait for a retry. They keep their place, so that none overtakes them. */
  failed = 0;

  constructor({ topic, partition }: Partition, refetches: number) {
    this.topic = topic;
    this.partition = partition;
    this.#refetches = refetches;
    // Every handler of the partition may listen at once.
    setMaxListeners(0, this.signal);
  }

  get ended(): boolean {
    return this.state === "ended";
  }

  get located(): boolean {
    return this.window.nextOffset !== Infinity;
  }

  /** Never true below the committed offset, so a seek back does not rewind the group. */
  get needsCommit(): boolean {
    const offset = this.window.settledOffset;
    return this.located && offset > this.committedOffset && offset >= this.attemptedOffset;
  }

  /** Whether waiting could still settle something. */
  get busy(): boolean {
    return this.window.handedOut().some(({ state }) =>
      state === "running" || state === "acking" || state === "dispatched"
    );
  }

  locate(startOffset: number, committedOffset: number): void {
    this.window = new OffsetWindow(startOffset);
    this.committedOffset = committedOffset;
  }

  deliveryOf(offset: number): Delivery {
    const { topic, partition, generation } = this.grant!;
    return { topic, partition, generation, messageId: `${offset}-${this.#refetches}` };
  }

  end(reason: string): void {
    this.state = "ended";
    // A handler that never returns must not keep the whole backlog alive.
    this.window = new OffsetWindow(Infinity);
    // Handlers' listeners run outside our own bookkeeping, so they may call the consumer.
    queueMicrotask(() => this.#controller.abort(new DOMException(reason, "AbortError")));
  }
}
