import { backoffMs } from "./clock.ts";
import type { Context } from "./context.ts";

/**
 * Runs rounds of requests to one peer, a round at a time, and backs off while they fail. Work that
 * comes up during a round goes into the next, so batches grow with the load and the latency.
 */
export class Lane {
  readonly #context: Pick<Context<unknown>, "clock" | "changed">;
  readonly #onFailure: (error: unknown) => void;
  #busy = false;
  #failures = 0;
  #retryAt = -Infinity;

  constructor(
    context: Pick<Context<unknown>, "clock" | "changed">,
    onFailure: (error: unknown) => void,
  ) {
    this.#context = context;
    this.#onFailure = onFailure;
  }

  get busy(): boolean {
    return this.#busy;
  }

  /** Forgets past failures, when things have changed or time is short. */
  hurry(): void {
    this.#failures = 0;
    this.#retryAt = -Infinity;
  }

  /** Unless it must wait, calls `send`, which starts the requests that are due, if any. */
  run(send: () => (Promise<void> | undefined)[]): void {
    if (this.#busy || this.#context.clock.now() < this.#retryAt) return;
    const requests = send().filter((request) => request !== undefined);
    if (requests.length === 0) return;
    this.#busy = true;
    Promise.allSettled(requests).then((results) => {
      this.#busy = false;
      const failure = results.find((result) => result.status === "rejected");
      this.#failures = failure ? this.#failures + 1 : 0;
      if (failure) {
        this.#retryAt = this.#context.clock.now() + backoffMs(this.#failures);
        this.#onFailure(failure.reason);
      }
      this.#context.changed();
    });
  }
}
