// The two ways in which a handled message becomes settled.
import { ConsumeError } from "./consume_error.ts";
import type { Context } from "./context.ts";
import type { Entry } from "./offset_window.ts";
import type { Ownership } from "./ownership.ts";
import { nameOf } from "./source.ts";
import type { Tenure } from "./tenure.ts";

export interface Acks<Message> {
  /** The entry's handler has returned. */
  handled(tenure: Tenure<Message>, entry: Entry<Message>): void;
  /** Starts a request to the fence, if one is due. Every ended grant must have been released. */
  send(): Promise<void> | undefined;
}

interface Handled<Message> {
  tenure: Tenure<Message>;
  entry: Entry<Message>;
}

/** Acks each message when its handler returns. */
export class LocalAcks<Message> implements Acks<Message> {
  readonly #context: Context<Message>;
  readonly #ownership: Ownership<Message>;
  #queue: Handled<Message>[] = [];

  constructor(context: Context<Message>, ownership: Ownership<Message>) {
    this.#context = context;
    this.#ownership = ownership;
  }

  handled(tenure: Tenure<Message>, entry: Entry<Message>): void {
    entry.state = "acking";
    this.#queue.push({ tenure, entry });
  }

  send(): Promise<void> | undefined {
    // During an eager rebalance, only its SyncGroup can tell whether an ack should count.
    if (this.#queue.length === 0 || this.#ownership.joining === "eager") return;
    return this.#acknowledge(this.#queue.splice(0));
  }

  async #acknowledge(batch: Handled<Message>[]): Promise<void> {
    const acks = batch.map(({ entry }) => entry.delivery!);
    let results;
    try {
      results = await this.#context.settings.fence.acknowledge(acks);
    } catch (error) {
      this.#queue = batch.concat(this.#queue);
      throw error;
    }
    batch.forEach(({ tenure, entry }, i) => {
      const { outcome } = results[i];
      // `duplicate` answers a retry whose first reply was lost.
      if (outcome !== "accepted" && outcome !== "duplicate") this.#ownership.lose(tenure, outcome);
      else if (!tenure.ended) tenure.window.settle(entry);
      this.#context.reportAck({ delivery: acks[i], outcome });
    });
  }
}

const SHORTEST_POLL_MS = 50;
const LONGEST_POLL_MS = 1_000;

/** Asks the fence which deliveries remote workers have acked, and sends overdue ones out again. */
export class RemoteAcks<Message> implements Acks<Message> {
  readonly #context: Context<Message>;
  readonly #ownership: Ownership<Message>;
  #polledAt = -Infinity;
  #intervalMs = SHORTEST_POLL_MS;

  constructor(context: Context<Message>, ownership: Ownership<Message>) {
    this.#context = context;
    this.#ownership = ownership;
  }

  handled(_tenure: Tenure<Message>, entry: Entry<Message>): void {
    entry.state = "dispatched";
    entry.dueAt = this.#context.clock.now() + this.#context.settings.ackTimeoutMs;
  }

  send(): Promise<void> | undefined {
    const now = this.#context.clock.now();
    const draining = this.#ownership.tenures.some((tenure) => !this.#ownership.isActive(tenure));
    if (now < this.#polledAt + (draining ? SHORTEST_POLL_MS : this.#intervalMs)) return;
    this.#polledAt = now;
    const awaited = this.#ownership.tenures
      .map((tenure) => ({
        tenure,
        entries: tenure.window.handedOut().filter(({ state }) => state === "dispatched"),
      }))
      .filter(({ entries }) => entries.length > 0);
    if (awaited.length > 0) return this.#poll(awaited);
  }

  async #poll(awaited: { tenure: Tenure<Message>; entries: Entry<Message>[] }[]): Promise<void> {
    const grants = awaited.map(({ tenure }) => tenure.grant!);
    const results = await this.#context.settings.fence.pending(grants);
    this.#intervalMs = Math.min(2 * this.#intervalMs, LONGEST_POLL_MS);
    awaited.forEach(({ tenure, entries }, i) => {
      const result = results[i];
      if (result.outcome !== "held") return this.#ownership.lose(tenure, result.outcome);
      const open = new Set(result.messageIds);
      for (const entry of entries) {
        if (tenure.ended) return;
        if (!open.has(entry.delivery!.messageId)) {
          tenure.window.settle(entry);
          this.#intervalMs = SHORTEST_POLL_MS;
        } else if (entry.dueAt <= this.#polledAt) this.#sendAgain(tenure, entry);
      }
    });
  }

  /** The delivery stays the same, so the fence accepts only one of its acks. */
  #sendAgain(tenure: Tenure<Message>, entry: Entry<Message>): void {
    tenure.window.retry(entry);
    const { delivery, attempt, offset } = entry;
    const { ackTimeoutMs } = this.#context.settings;
    const message = `No ack for offset ${offset} of ${nameOf(tenure)} in ${ackTimeoutMs} ms`;
    this.#context.report(new ConsumeError("ack-timeout", message, { delivery, attempt }));
  }
}
