/** A run of bytes, and what it decoded to. */
export interface Decoded<T> {
  readonly source: DataView;
  readonly start: number;
  readonly length: number;
  readonly value: T;
  /** What was read after it last time. */
  next: Decoded<T> | undefined;
}

/**
 * Remembers what runs of bytes decoded to. The members of a group name the same topics over and
 * over, and recognising a name costs far less than decoding it. It also yields the very same string
 * or array each time, which an assignor then recognises by identity.
 *
 * Bytes are not copied, so they must not change while the cache is in use.
 */
export class DecodedCache<T> {
  // One run a hash: a collision costs a second decoding, so no input can build a long chain.
  readonly #byHash = new Map<number, Decoded<T>>();
  #last: Decoded<T> | undefined;

  /**
   * Members list their topics in the same order, so what came next last time is a good guess.
   * Returns it if the bytes from `start` begin with it. That proves it right only if a run tells
   * its own length, as Kafka's strings and arrays do.
   */
  guess(source: DataView, start: number, available: number): Decoded<T> | undefined {
    const next = this.#last?.next;
    if (!next || next.length > available || !matches(next, source, start)) return undefined;
    return this.#last = next;
  }

  /** What these bytes decode to. `decode` is called if they are new. */
  lookUp(
    source: DataView,
    start: number,
    length: number,
    decode: (source: DataView, start: number, length: number) => T,
  ): T {
    const key = hash(source, start, length);
    let run = this.#byHash.get(key);
    if (run?.length !== length || !matches(run, source, start)) {
      run = { source, start, length, value: decode(source, start, length), next: undefined };
      this.#byHash.set(key, run);
    }
    if (this.#last) this.#last.next = run;
    this.#last = run;
    return run.value;
  }
}

const ODD_MULTIPLIER = 0x9e3779b1 | 0;

// Both of these take four bytes at a time. The last four overlap the others, which spares a loop
// over the remainder; a run shorter than four is a string of one byte or none.

function hash(source: DataView, start: number, length: number): number {
  if (length < 4) return source.getUint16(start + length - 2);
  let state = source.getInt32(start + length - 4, true);
  for (let i = 0; i < length - 4; i += 4) {
    state = Math.imul(state, ODD_MULTIPLIER);
    state ^= (state >>> 15) ^ source.getInt32(start + i, true);
  }
  // 30 bits are a small integer in every engine, the cheapest kind of key.
  return Math.imul(state, ODD_MULTIPLIER) >>> 2;
}

function matches(
  { source, start, length }: Decoded<unknown>,
  other: DataView,
  at: number,
): boolean {
  if (length < 4) {
    return source.getUint16(start) === other.getUint16(at) &&
      source.getUint8(start + length - 1) === other.getUint8(at + length - 1);
  }
  const last = length - 4;
  for (let i = 0; i < last; i += 4) {
    if (source.getInt32(start + i, true) !== other.getInt32(at + i, true)) return false;
  }
  return source.getInt32(start + last, true) === other.getInt32(at + last, true);
}
