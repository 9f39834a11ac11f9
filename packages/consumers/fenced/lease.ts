/**
 * How long the broker is sure to count us a member. It restarts its session timer on receiving a
 * request, so the time that the request was sent is a safe start, however late the reply is read.
 */
export class Lease {
  #confirmedAt = -Infinity;
  durationMs = 0;

  renew(sentAt: number): void {
    this.#confirmedAt = Math.max(this.#confirmedAt, sentAt);
  }

  remainingMs(now: number): number {
    return this.#confirmedAt + this.durationMs - now;
  }

  /** Whether the broker has accepted a request that was sent after `time`. */
  confirmedAfter(time: number): boolean {
    return this.#confirmedAt > time;
  }
}
