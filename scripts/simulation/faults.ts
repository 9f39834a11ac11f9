import type { Random } from "../random.ts";

/** Each fault, and the usual chance that it strikes where it can. */
const CHANCES = {
  "request lost": 0.004,
  "request delayed": 0.01,
  "request repeated": 0.02,
  "reply lost": 0.01,
  "reply delayed": 0.005,
  "reply cut short": 0.004,
  "Worker recycled": 0.002,
  "object unreachable": 0.005,
  "object overloaded": 0.003,
  "object's reply lost": 0.005,
  "object restarted": 0.002,
  "object restarted after a commit": 0.001,
  "commit failed": 0.002,
  "commit slow": 0.01,
  "SQL statement failed": 0.002,
  "alarm late": 0.1,
  "KV lagged a minute or more": 0.3,
  "KV read failed": 0.05,
  "KV read slow": 0.05,
  "KV write failed": 0.1,
  "KV write answered 429": 0.1,
  "KV write landed but threw": 0.05,
  "member joined": 0.08,
  "member left": 0.03,
  "member crashed": 0.02,
  "member frozen": 0.03,
  "member cut off from the broker": 0.03,
  "static member restarted": 0.05,
  "group started again": 0.02,
  "handler died": 0.02,
  "handler stalled": 0.05,
  "handler acked twice": 0.05,
  "handler acked the wrong thing": 0.05,
};

export type Fault = keyof typeof CHANCES;
export const FAULTS = Object.keys(CHANCES) as Fault[];

/** Decides when faults strike, and counts them and whatever else is worth reporting. */
export class Faults {
  readonly counts = new Map<string, number>();
  readonly #random: Random;
  readonly #chances = new Map<Fault, number>();

  constructor(random: Random) {
    this.#random = random;
    // Each seed has its own mix, since one fault that is always about can mask another.
    for (const fault of FAULTS) {
      this.#chances.set(fault, CHANCES[fault] * random.pick([0, 0.5, 1, 1, 3]));
    }
  }

  get ceased(): boolean {
    return this.#chances.size === 0;
  }

  cease(): void {
    this.#chances.clear();
  }

  strikes(fault: Fault): boolean {
    const struck = this.#random.chance(this.#chances.get(fault) ?? 0);
    if (struck) this.count(fault);
    return struck;
  }

  count(what: string, by = 1): void {
    this.counts.set(what, (this.counts.get(what) ?? 0) + by);
  }
}
