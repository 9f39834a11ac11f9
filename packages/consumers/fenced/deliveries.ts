import type { Delivery } from "@fenceline/ack-fencing";
import { ConsumeError } from "./consume_error.ts";
import type { Context } from "./context.ts";
import type { Ownership } from "./ownership.ts";
import type { Tenure } from "./tenure.ts";

const FULL_FENCE_WAIT_MS = 1_000;

interface Batch<Message> {
  deliveries: Delivery[];
  /** Which stretch of `deliveries` belongs to which tenure. */
  runs: { tenure: Tenure<Message>; start: number; end: number }[];
}

/** Opens fetched messages at the fence ahead of their handlers, as far as `maxOpen` allows. */
export class Deliveries<Message> {
  readonly #context: Context<Message>;
  readonly #ownership: Ownership<Message>;
  #resumeAt = -Infinity;

  constructor(context: Context<Message>, ownership: Ownership<Message>) {
    this.#context = context;
    this.#ownership = ownership;
  }

  send(): Promise<void> | undefined {
    if (this.#context.clock.now() < this.#resumeAt) return;
    const batch = this.#choose();
    if (batch.deliveries.length > 0) return this.#deliver(batch);
  }

  /** Whether the handlers have enough to go on with, so that the fence can wait for fuller batches. */
  get stocked(): boolean {
    const working = this.#working();
    return working.some(({ window }) => window.readyCount > 0) &&
      working.every((tenure) =>
        this.#ownership.isActive(tenure) &&
        (tenure.window.unopenedCount === 0 || !tenure.window.runsLow)
      );
  }

  #working(): Tenure<Message>[] {
    return this.#ownership.tenures.filter(({ grant, window }) =>
      grant && window.openCount + window.unopenedCount > 0
    );
  }

  /** The partitions that have work share `maxOpen` evenly, so a slow one cannot take it all. */
  #choose(): Batch<Message> {
    const { maxOpen, partitionConcurrency } = this.#context.settings;
    const working = this.#working();
    const share = Math.floor(maxOpen / working.length);
    const free = working.reduce((left, { window }) => left - window.openCount, maxOpen);
    const { deliveries, runs }: Batch<Message> = { deliveries: [], runs: [] };
    for (const tenure of working) {
      const start = deliveries.length;
      const { openCount } = tenure.window;
      const fair = Math.min(share - openCount, free - start);
      const room = Math.max(fair, partitionConcurrency - openCount);
      if (room <= 0 || !this.#ownership.isActive(tenure)) continue;
      for (const { offset } of tenure.window.unopened(room)) {
        deliveries.push(tenure.deliveryOf(offset));
      }
      runs.push({ tenure, start, end: deliveries.length });
    }
    return { deliveries, runs };
  }

  async #deliver({ deliveries, runs }: Batch<Message>): Promise<void> {
    const results = await this.#context.settings.fence.deliver(deliveries);
    let full = false;
    for (const { tenure, start, end } of runs) {
      if (tenure.ended) continue;
      let i = start;
      while (i < end && results[i].outcome === "opened") tenure.window.open(deliveries[i++]);
      if (i === end) continue;
      if (results[i].outcome === "too-many-open") full = true;
      else this.#ownership.lose(tenure, results[i].outcome);
    }
    if (!full) return;
    this.#resumeAt = this.#context.clock.now() + FULL_FENCE_WAIT_MS;
    const message = "The fence has too many open deliveries: lower maxOpen in this group";
    this.#context.report(new ConsumeError("fence", message));
  }
}
