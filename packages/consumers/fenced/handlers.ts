import type { Acks } from "./acks.ts";
import { backoffMs } from "./clock.ts";
import { ConsumeError } from "./consume_error.ts";
import type { Context } from "./context.ts";
import type { Entry } from "./offset_window.ts";
import type { Ownership } from "./ownership.ts";
import { nameOf } from "./source.ts";
import type { Tenure } from "./tenure.ts";

/**
 * How long handlers may go on starting without a turn. Those that never wait for I/O would starve
 * the client's heartbeats; those that do wait see a tick before this is up.
 */
const SLICE_MS = 100;

/** Runs the user's handler on open deliveries, within the limits on concurrency. */
export class Handlers<Message> {
  readonly #context: Context<Message>;
  readonly #ownership: Ownership<Message>;
  readonly #acks: Acks<Message>;
  /** Partitions that wait for a free handler. Each goes to the back after it has had one. */
  readonly #line = new Set<Tenure<Message>>();
  #running = 0;
  #sliceEnd = -Infinity;

  constructor(context: Context<Message>, ownership: Ownership<Message>, acks: Acks<Message>) {
    this.#context = context;
    this.#ownership = ownership;
    this.#acks = acks;
  }

  /** Starts what it can. Call it only when the event loop has just had a turn. */
  resume(): void {
    // Counting afresh leaves out the handlers of ended tenures, which may never return.
    this.#running = 0;
    for (const tenure of this.#ownership.tenures) {
      this.#running += tenure.running;
      if (this.#canStart(tenure)) this.#line.add(tenure);
    }
    this.#sliceEnd = this.#context.clock.now() + SLICE_MS;
    this.#startHandlers();
  }

  /** Retries the messages whose backoff is over, and reports the handlers that are overdue. */
  sweep(): void {
    const now = this.#context.clock.now();
    const { ackTimeoutMs } = this.#context.settings;
    for (const tenure of this.#ownership.tenures) {
      for (const entry of tenure.window.handedOut()) {
        if (entry.dueAt > now || tenure.ended) continue;
        if (entry.state === "failed") {
          tenure.failed--;
          tenure.window.retry(entry);
        } else if (entry.state === "running") {
          entry.dueAt = now + ackTimeoutMs;
          this.#report("ack-timeout", `has not returned in ${ackTimeoutMs} ms`, tenure, entry);
        }
      }
    }
  }

  #canStart(tenure: Tenure<Message>): boolean {
    return tenure.window.readyCount > 0 && this.#ownership.isActive(tenure) &&
      tenure.running + tenure.failed < this.#context.settings.partitionConcurrency;
  }

  /** Whether any handler may start at this moment. */
  #mayStart(now: number): boolean {
    if (now <= this.#sliceEnd) return this.#ownership.checkLease(now);
    this.#context.changed();
    return false;
  }

  #startHandlers(): void {
    for (const tenure of this.#line) {
      const now = this.#context.clock.now();
      if (this.#running >= this.#context.settings.concurrency || !this.#mayStart(now)) return;
      this.#line.delete(tenure);
      if (!this.#canStart(tenure)) continue;
      void this.#work(tenure, now);
      if (this.#canStart(tenure)) this.#line.add(tenure);
    }
  }

  /** Handles a partition's messages one after another, for as long as no other partition waits. */
  async #work(tenure: Tenure<Message>, now: number): Promise<void> {
    const { clock, settings, changed } = this.#context;
    this.#running++;
    do {
      const entry = tenure.window.takeReady();
      entry.state = "running";
      entry.attempt++;
      entry.dueAt = now + settings.ackTimeoutMs;
      tenure.running++;
      try {
        await this.#call(tenure, entry);
        this.#acks.handled(tenure, entry);
      } catch (cause) {
        this.#backOff(tenure, entry, cause);
      }
      tenure.running--;
      // Otherwise the next tick is soon enough for the ack.
      if (tenure.window.runsLow || !this.#ownership.isActive(tenure)) changed();
      now = clock.now();
    } while (this.#line.size === 0 && this.#mayStart(now) && this.#canStart(tenure));
    if (tenure.ended) return;
    this.#running--;
    if (this.#canStart(tenure)) this.#line.add(tenure);
    this.#startHandlers();
  }

  #backOff(tenure: Tenure<Message>, entry: Entry<Message>, cause: unknown): void {
    entry.state = "failed";
    entry.dueAt = this.#context.clock.now() + backoffMs(entry.attempt);
    tenure.failed++;
    // A throw is what a handler is expected to do once its signal has fired.
    if (!tenure.ended) this.#report("handler", "threw", tenure, entry, cause);
  }

  /** Turns a synchronous throw into a rejection, so that `#work` never re-enters its caller. */
  #call({ signal }: Tenure<Message>, { message, delivery, attempt }: Entry<Message>): unknown {
    const { handler } = this.#context.settings;
    try {
      return handler({ message, delivery: delivery!, signal, attempt });
    } catch (error) {
      return Promise.reject(error);
    }
  }

  #report(
    kind: "handler" | "ack-timeout",
    what: string,
    tenure: Tenure<Message>,
    { offset, delivery, attempt }: Entry<Message>,
    cause?: unknown,
  ): void {
    const message = `The handler for offset ${offset} of ${nameOf(tenure)} ${what}`;
    this.#context.report(new ConsumeError(kind, message, { cause, delivery, attempt }));
  }
}
