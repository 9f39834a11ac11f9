import type { Delivery } from "@fenceline/ack-fencing";

/** One fetched message, on its way to being settled. */
export interface Entry<Message> {
  readonly offset: number;
  readonly message: Message;
  readonly bytes: number;
  /** Set once the fence has opened it. */
  delivery?: Delivery;
  /** From `running` it goes to `failed`, `acking` (local acks) or `dispatched` (remote ones). */
  state: "waiting" | "running" | "failed" | "acking" | "dispatched" | "settled";
  attempt: number;
  /** When to retry it if it has failed, and otherwise when to report that its ack is late. */
  dueAt: number;
}

/**
 * One partition's messages from the first that is unsettled, in order. Only messages that were
 * fetched are here, so the gaps that compaction and transaction markers leave block nothing.
 *
 *     head        started       opened         end
 *      | handed out  | ready to go | only fetched |
 */
export class OffsetWindow<Message> {
  #entries: Entry<Message>[] = [];
  #head = 0;
  #started = 0;
  #opened = 0;
  #again: Entry<Message>[] = [];
  /** Where fetching should go on from. */
  nextOffset: number;
  bytes = 0;

  constructor(startOffset: number) {
    this.nextOffset = startOffset;
  }

  /** The end of the unbroken prefix of settled messages: the offset to commit. */
  get settledOffset(): number {
    return this.#entries[this.#head]?.offset ?? this.nextOffset;
  }

  get openCount(): number {
    return this.#opened - this.#head;
  }

  get unopenedCount(): number {
    return this.#entries.length - this.#opened;
  }

  get readyCount(): number {
    return this.#opened - this.#started + this.#again.length;
  }

  /** Whether half of what is open has been handed out, so that it is time to ack and open more. */
  get runsLow(): boolean {
    return this.readyCount * 2 <= this.openCount;
  }

  /** Ignores a message that a client has fetched a second time. */
  append(offset: number, message: Message, bytes: number): void {
    if (offset < this.nextOffset) return;
    this.nextOffset = offset + 1;
    this.bytes += bytes;
    const state = "waiting";
    this.#entries.push({
      offset,
      message,
      bytes,
      delivery: undefined,
      state,
      attempt: 0,
      dueAt: 0,
    });
  }

  unopened(limit: number): Entry<Message>[] {
    return this.#entries.slice(this.#opened, this.#opened + limit);
  }

  /** Marks the first unopened entry as open. */
  open(delivery: Delivery): void {
    this.#entries[this.#opened++].delivery = delivery;
  }

  takeReady(): Entry<Message> {
    return this.#again.shift() ?? this.#entries[this.#started++];
  }

  /** Makes an entry ready again, ahead of those that have not started. */
  retry(entry: Entry<Message>): void {
    entry.state = "waiting";
    this.#again.push(entry);
  }

  handedOut(): Entry<Message>[] {
    return this.#entries.slice(this.#head, this.#started);
  }

  settle(entry: Entry<Message>): void {
    entry.state = "settled";
    while (this.#entries[this.#head]?.state === "settled") {
      this.bytes -= this.#entries[this.#head++].bytes;
    }
    // Copying only once half is dead keeps both the cost and the dead messages in proportion.
    if (this.#head * 2 < this.#entries.length) return;
    this.#entries = this.#entries.slice(this.#head);
    this.#started -= this.#head;
    this.#opened -= this.#head;
    this.#head = 0;
  }
}
