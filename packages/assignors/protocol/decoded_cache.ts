interface Entry<T> {
  source: DataView;
  start: number;
  length: number;
  value: T;
}

/**
 * Remembers what runs of bytes decoded to. The members of a group name the same topics over and
 * over, and recognising a name costs far less than decoding it. It also yields the very same string
 * or array each time, which an assignor then recognises by identity.
 */
export class DecodedCache<T> {
  // One entry a hash: a collision costs a second decoding, so no input can build a long chain.
  readonly #entries = new Map<number, Entry<T>>();

  /** What the same bytes decoded to before, if they were seen. */
  get(source: DataView, start: number, length: number): T | undefined {
    const entry = this.#entries.get(hash(source, start, length));
    return entry?.length === length && matches(entry, source, start) ? entry.value : undefined;
  }

  /** Remembers and returns `value`. The bytes are not copied, so they must not change. */
  set(source: DataView, start: number, length: number, value: T): T {
    this.#entries.set(hash(source, start, length), { source, start, length, value });
    return value;
  }
}

const ODD_MULTIPLIER = 0x9e3779b1 | 0;

function hash(source: DataView, start: number, length: number): number {
  let state = length;
  let i = 0;
  for (; i + 4 <= length; i += 4) {
    state = Math.imul(state ^ (state >>> 15) ^ source.getInt32(start + i, true), ODD_MULTIPLIER);
  }
  for (; i < length; i++) state = Math.imul(state ^ source.getUint8(start + i), ODD_MULTIPLIER);
  // 30 bits are a small integer in every engine, the cheapest kind of key.
  return state >>> 2;
}

function matches(entry: Entry<unknown>, other: DataView, otherStart: number): boolean {
  const { source, start, length } = entry;
  let i = 0;
  for (; i + 4 <= length; i += 4) {
    if (source.getInt32(start + i, true) !== other.getInt32(otherStart + i, true)) return false;
  }
  for (; i < length; i++) {
    if (source.getUint8(start + i) !== other.getUint8(otherStart + i)) return false;
  }
  return true;
}
