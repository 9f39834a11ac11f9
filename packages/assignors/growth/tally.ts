import { ints } from "../arrays.ts";
import type { Dice } from "./dice.ts";

/** How many partitions of each topic the member in each seat has. Seats fill from 0 up. */
export class Tally {
  readonly #counts: Int32Array;
  readonly loadOf: Int32Array;

  /** `sizes` is each topic's partition count. `seats` leaves room for members yet to come. */
  constructor(
    readonly sizes: readonly number[],
    public memberCount: number,
    readonly seats: number,
  ) {
    this.#counts = ints(sizes.length * seats);
    this.loadOf = ints(seats);
  }

  /** A new group, even in every topic and in all. With dice, one of the many others like it. */
  static dealt(sizes: readonly number[], memberCount: number, seats: number, dice?: Dice): Tally {
    const tally = new Tally(sizes, memberCount, seats);
    const topics = sizes.map((_, topic) => topic);
    const order = [...Array(memberCount).keys()];
    let next = 0;
    dice?.shuffle(topics);
    for (const topic of topics) {
      const share = sizes[topic] / memberCount | 0;
      if (share > 0) {
        for (let seat = 0; seat < memberCount; seat++) tally.add(topic, seat, share);
      }
      // Those that have had their turn in this round stay behind those that have not.
      dice?.shuffle(order, 0, next);
      dice?.shuffle(order, next);
      for (let extras = sizes[topic] % memberCount; extras > 0; extras--) {
        tally.add(topic, order[next], 1);
        if (++next === memberCount) next = 0;
      }
    }
    return tally;
  }

  at(topic: number, seat: number): number {
    return this.#counts[topic * this.seats + seat];
  }

  add(topic: number, seat: number, count: number): void {
    this.#counts[topic * this.seats + seat] += count;
    this.loadOf[seat] += count;
  }

  /** Whether every topic is within one partition across members. */
  isEven(): boolean {
    return this.sizes.every((size, topic) => {
      const share = size / this.memberCount;
      for (let seat = 0; seat < this.memberCount; seat++) {
        if (Math.abs(this.at(topic, seat) - share) >= 1) return false;
      }
      return true;
    });
  }

  copy(): Tally {
    const copy = new Tally(this.sizes, this.memberCount, this.seats);
    copy.#counts.set(this.#counts);
    copy.loadOf.set(this.loadOf);
    return copy;
  }
}
