import type { Delivery } from "@fenceline/ack-fencing";
import { ConsumeError } from "./consume_error.ts";
import type { Context } from "./context.ts";
import type { Ownership } from "./ownership.ts";
import type { Tenure } from "./tenure.ts";

const FULL_FENCE_WAIT_MS = 1_000;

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
    const batches = this.#choose();
    if (batches.size > 0) return this.#deliver(batches);
  }

  /** The partitions that have work share `maxOpen` evenly, so a slow one cannot take it all. */
  #choose(): Map<Tenure<Message>, Delivery[]> {
    const { maxOpen, partitionConcurrency } = this.#context.settings;
    const working = this.#ownership.tenures.filter(({ grant, window }) =>
      grant && window.openCount + window.unopenedCount > 0
    );
    const share = Math.floor(maxOpen / working.length);
    let free = working.reduce((left, { window }) => left - window.openCount, maxOpen);
    const batches = new Map<Tenure<Message>, Delivery[]>();
    for (const tenure of working) {
      const { openCount, unopenedCount } = tenure.window;
      const room = Math.max(Math.min(share - openCount, free), partitionConcurrency - openCount);
      if (room <= 0 || unopenedCount === 0 || !this.#ownership.isActive(tenure)) continue;
      const batch = tenure.window.unopened(room).map(({ offset }) => tenure.deliveryOf(offset));
      batches.set(tenure, batch);
      free -= batch.length;
    }
    return batches;
  }

  async #deliver(batches: Map<Tenure<Message>, Delivery[]>): Promise<void> {
    const results = await this.#context.settings.fence.deliver([...batches.values()].flat());
    let start = 0;
    let full = false;
    for (const [tenure, batch] of batches) {
      for (let i = 0; i < batch.length && !tenure.ended; i++) {
        const { outcome } = results[start + i];
        if (outcome === "opened") tenure.window.open(batch[i]);
        else if (outcome !== "too-many-open") this.#ownership.lose(tenure, outcome);
        else {
          full = true;
          break;
        }
      }
      start += batch.length;
    }
    if (!full) return;
    this.#resumeAt = this.#context.clock.now() + FULL_FENCE_WAIT_MS;
    const message = "The fence has too many open deliveries: lower maxOpen in this group";
    this.#context.report(new ConsumeError("fence", message));
  }
}
