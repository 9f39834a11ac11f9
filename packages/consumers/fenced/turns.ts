import type { Clock } from "./clock.ts";

/** How late a retry, a commit or a deadline may be. */
const TICK_MS = 50;

/**
 * The core's only scheduler. A turn comes soon after any change and at every tick, and does whatever
 * the state calls for, so nothing else needs a timer that would have to be cancelled.
 */
export class Turns {
  readonly #clock: Clock;
  readonly #onTurn: () => void;
  readonly #stopTicking: () => void;
  readonly #waiters = new Map<() => void, () => boolean>();
  #requested = false;
  #stopped = false;

  constructor(clock: Clock, onTurn: () => void, onTick: () => void) {
    this.#clock = clock;
    this.#onTurn = onTurn;
    this.#stopTicking = clock.every(TICK_MS, () => {
      onTick();
      this.request();
    });
  }

  request(): void {
    if (this.#requested || this.#stopped) return;
    this.#requested = true;
    this.#clock.soon(() => {
      this.#requested = false;
      if (this.#stopped) return;
      this.#onTurn();
      for (const [resolve, isMet] of this.#waiters) {
        if (isMet() && this.#waiters.delete(resolve)) resolve();
      }
    });
  }

  /** Resolves when `condition` holds, the time is up, or the turns have stopped. */
  until(condition: () => boolean, timeoutMs = Infinity): Promise<void> {
    if (this.#stopped || condition()) return Promise.resolve();
    const deadline = this.#clock.now() + timeoutMs;
    this.request();
    return new Promise((resolve) => {
      this.#waiters.set(resolve, () => condition() || this.#clock.now() >= deadline);
    });
  }

  stop(): void {
    this.#stopped = true;
    this.#stopTicking();
    for (const resolve of this.#waiters.keys()) resolve();
    this.#waiters.clear();
  }
}
