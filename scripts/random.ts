/** A small seeded generator: the same seed gives the same sequence on every runtime. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = seed | 0;
  }

  /** A number in [0, 1): a counter, scrambled by MurmurHash3's finalizer. */
  fraction(): number {
    let bits = this.#state = (this.#state + 0x9e3779b9) | 0;
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  /** An integer from `min` to `max`, both included. */
  between(min: number, max: number): number {
    return min + Math.floor(this.fraction() * (max - min + 1));
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)];
  }

  /** Up to `count` of the items, in random order. */
  sample<T>(items: readonly T[], count: number): T[] {
    const rest = [...items];
    return times(Math.min(count, rest.length), () => {
      const index = this.between(0, rest.length - 1);
      const item = rest[index];
      rest[index] = rest[rest.length - 1];
      rest.pop();
      return item;
    });
  }

  hex(digits: number): string {
    return times(digits, () => this.between(0, 15).toString(16)).join("");
  }
}

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}
