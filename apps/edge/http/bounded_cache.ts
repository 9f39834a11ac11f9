/** A map that forgets its oldest entries to keep the sum of their sizes within a capacity. */
export class BoundedCache<T> {
  readonly #entries = new Map<string, { value: T; size: number }>();
  #room: number;

  constructor(capacity: number) {
    this.#room = capacity;
  }

  get(key: string): T | undefined {
    return this.#entries.get(key)?.value;
  }

  set(key: string, value: T, size: number): void {
    this.#delete(key);
    this.#entries.set(key, { value, size });
    this.#room -= size;
    for (const oldest of this.#entries.keys()) {
      if (this.#room >= 0) break;
      this.#delete(oldest);
    }
  }

  #delete(key: string): void {
    this.#room += this.#entries.get(key)?.size ?? 0;
    this.#entries.delete(key);
  }
}
