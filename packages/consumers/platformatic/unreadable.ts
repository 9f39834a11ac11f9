import { keyOf, type Partition, type Position } from "../fenced/source.ts";

/** The messages that could not be deserialized. Each holds up its own partition until a retry. */
export class Unreadable {
  #current = new Map<string, { offset: number; failures: number }>();
  #previous = this.#current;

  /** Whether a message is one of these, or lies behind one. */
  blocks(partition: Partition, offset = Infinity): boolean {
    const failed = this.#current.size > 0 && this.#current.get(keyOf(partition));
    return !!failed && offset >= failed.offset;
  }

  /** Gives how many times in a row this message has failed. */
  add(position: Position): number {
    const { offset } = position;
    const last = this.#previous.get(keyOf(position));
    const failures = last?.offset === offset ? last.failures + 1 : 1;
    this.#current.set(keyOf(position), { offset, failures });
    return failures;
  }

  /** They are about to be fetched again. */
  retry(): void {
    this.#previous = this.#current;
    this.#current = new Map();
  }
}
