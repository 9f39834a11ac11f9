import { mistyped } from "../group/checks.ts";
import type { TopicPartitions } from "../types.ts";
import { DecodedCache } from "./decoded_cache.ts";

// Java keeps a leading byte-order mark as a character.
const UTF8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** What the readers of one group's messages share, so that each name is decoded once. */
export class Vocabulary {
  readonly names: DecodedCache<string> = new DecodedCache();
  readonly nameLists: DecodedCache<string[]> = new DecodedCache();
}

/**
 * Reads Kafka's big-endian types from one message. Every method takes the field's name, and throws
 * a `RangeError` with it and the offset before it reads or allocates past the end of the bytes.
 */
export class Reader {
  readonly #view: DataView;
  readonly #length: number;
  readonly #vocabulary: Vocabulary;
  #offset = 0;

  constructor(bytes: Uint8Array, vocabulary: Vocabulary = new Vocabulary()) {
    // Not `instanceof`: a Buffer from another realm, as under Jest, is just as good.
    if (!ArrayBuffer.isView(bytes)) throw mistyped("bytes", "a Uint8Array", bytes);
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    this.#length = bytes.byteLength;
    this.#vocabulary = vocabulary;
  }

  get remaining(): number {
    return this.#length - this.#offset;
  }

  int32(field: string): number {
    return this.#view.getInt32(this.#advance(field, 4));
  }

  /** An int16 that cannot be negative, such as a version or the length of a name. */
  size16(field: string): number {
    const value = this.#int16(field);
    if (value < 0) throw malformed(field, this.#offset - 2, `${value} is negative`);
    return value;
  }

  nullableString(field: string): string | null {
    const length = this.#int16(field);
    return length < 0 ? null : this.#text(field, length);
  }

  /** A copy, since the caller's buffer may be a pooled one that is about to be reused. */
  nullableBytes(field: string): Uint8Array | null {
    const length = this.int32(field);
    return length < 0 ? null : this.#window(this.#advance(field, length), length).slice();
  }

  /** An array of strings. Equal bytes give the same array to all who share the vocabulary. */
  names(field: string): string[] {
    const count = this.#count(field, 2);
    const start = this.#offset;
    for (let i = 0; i < count; i++) this.#advance(field, this.size16(field));
    const length = this.#offset - start;
    const known = this.#vocabulary.nameLists.get(this.#view, start, length);
    if (known) return known;

    this.#offset = start;
    const names: string[] = [];
    for (let i = 0; i < count; i++) names.push(this.#text(field, this.size16(field)));
    return this.#vocabulary.nameLists.set(this.#view, start, length, names);
  }

  /** An array of topics, each with an array of partitions. */
  topicPartitions(field: string): TopicPartitions[] {
    const topicField = `${field}[].topic`;
    const partitionsField = `${field}[].partitions`;
    const entries = new Array<TopicPartitions>(this.#count(field, 6));
    for (let i = 0; i < entries.length; i++) {
      const topic = this.#text(topicField, this.size16(topicField));
      entries[i] = { topic, partitions: this.#int32s(partitionsField) };
    }
    return entries;
  }

  #int16(field: string): number {
    return this.#view.getInt16(this.#advance(field, 2));
  }

  #int32s(field: string): number[] {
    const values = new Array<number>(this.#count(field, 4));
    const start = this.#advance(field, 4 * values.length);
    for (let i = 0; i < values.length; i++) values[i] = this.#view.getInt32(start + 4 * i);
    return values;
  }

  #text(field: string, length: number): string {
    const start = this.#advance(field, length);
    const { names } = this.#vocabulary;
    return names.get(this.#view, start, length) ??
      names.set(this.#view, start, length, UTF8.decode(this.#window(start, length)));
  }

  /** An array's length, believed only if that many of the smallest item would fit. */
  #count(field: string, smallestItem: number): number {
    const count = this.int32(field);
    if (count < 0 || count * smallestItem > this.remaining) {
      const problem = `a count of ${count} is impossible with ${this.remaining} bytes left`;
      throw malformed(field, this.#offset - 4, problem);
    }
    return count;
  }

  /** Steps over `length` bytes, and returns where they start. */
  #advance(field: string, length: number): number {
    const start = this.#offset;
    if (length > this.remaining) {
      throw malformed(field, start, `needs ${length} bytes, found ${this.remaining}`);
    }
    this.#offset = start + length;
    return start;
  }

  #window(start: number, length: number): Uint8Array {
    return new Uint8Array(this.#view.buffer, this.#view.byteOffset + start, length);
  }
}

function malformed(field: string, offset: number, problem: string): RangeError {
  return new RangeError(`cannot read ${field} at offset ${offset}: ${problem}`);
}
