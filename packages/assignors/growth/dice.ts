/** A fixed sequence of arbitrary choices: a search gets variety, and its result stays repeatable. */
export class Dice {
  #state = 1;

  below(bound: number): number {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) | 0;
    return (this.#state >>> 0) / 2 ** 32 * bound | 0;
  }

  shuffle(items: number[], from = 0, to = items.length): void {
    for (let at = from; at < to - 1; at++) {
      const other = at + this.below(to - at);
      const item = items[other];
      items[other] = items[at];
      items[at] = item;
    }
  }
}
