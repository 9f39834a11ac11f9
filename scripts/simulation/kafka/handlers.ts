import type { Delivery } from "@fenceline/ack-fencing";
import type { FenceClient } from "@fenceline/ack-fencing/client";
import { longDelay } from "../world.ts";
import { operate, type Stage } from "./stage.ts";

/** Remote workers that finish messages and ack them at the edge. They never hear of a rebalance. */
export class Handlers {
  readonly #stage: Stage;
  readonly #clients: FenceClient[];

  constructor(stage: Stage) {
    this.#stage = stage;
    this.#clients = [stage.connect("ack"), stage.connect("ack")];
  }

  /** Hands out deliveries, as one job or as a job each. */
  dispatch(deliveries: Delivery[]): void {
    const { clock, random } = this.#stage;
    const together = deliveries.length > 8 || random.chance(0.2);
    for (const job of together ? [deliveries] : deliveries.map((delivery) => [delivery])) {
      clock.spawn(this.#handle(job));
    }
  }

  async #handle(job: Delivery[]): Promise<void> {
    const { clock, random, faults } = this.#stage;
    if (faults.strikes("handler died")) return;
    const client = random.pick(this.#clients);
    const stalled = faults.strikes("handler stalled");
    await clock.sleep(stalled ? longDelay(this.#stage) : random.between(1, 100));
    if (stalled || random.chance(0.1)) await operate(this.#stage, client.validate(job));

    if (faults.strikes("handler acked the wrong thing")) {
      clock.spawn(this.#acknowledge(client, [this.#garble(random.pick(job))]));
    }
    if (faults.strikes("handler acked twice")) {
      clock.spawn(this.#acknowledge(random.pick(this.#clients), job));
    }
    await this.#acknowledge(client, job);
  }

  async #acknowledge(client: FenceClient, acks: Delivery[]): Promise<void> {
    const results = await operate(this.#stage, client.acknowledge(acks));
    results?.forEach(({ outcome }, index) => {
      if (outcome === "accepted") this.#stage.referee.reported(acks[index]);
    });
  }

  #garble(ack: Delivery): Delivery {
    return this.#stage.random.pick([
      { ...ack, messageId: "never delivered" },
      { ...ack, generation: ack.generation + 1 },
      { ...ack, generation: Math.max(ack.generation - 1, 0) },
      { ...ack, partition: ack.partition + 1 },
      { ...ack, topic: "never claimed" },
    ]);
  }
}
