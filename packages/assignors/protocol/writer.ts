import { mistyped } from "../group/checks.ts";
import type { TopicPartitions } from "../types.ts";

const UTF8 = new TextEncoder();
const LONGEST_STRING = 0x7fff;

/**
 * Writes Kafka's big-endian types, and refuses by name a value that its field cannot hold. One
 * writer can produce many messages in turn, and then encodes each name once.
 */
export class Writer {
  #bytes = new Uint8Array(256);
  #view = new DataView(this.#bytes.buffer);
  #length = 0;
  readonly #encoded = new Map<string, Uint8Array>();

  /** The message so far, in a buffer of its own and of its exact size. The next one starts empty. */
  finish(): Uint8Array {
    const message = this.#bytes.slice(0, this.#length);
    this.#length = 0;
    return message;
  }

  int16(value: number): void {
    const start = this.#reserve(2);
    this.#view.setInt16(start, value);
  }

  int32(field: string, value: number): void {
    if (typeof value !== "number") throw mistyped(field, "a number", value);
    if ((value | 0) !== value) throw new RangeError(`${field} must be an int32, got ${value}`);
    const start = this.#reserve(4);
    this.#view.setInt32(start, value);
  }

  nullableString(field: string, value: string | null): void {
    if (value === null) this.int16(-1);
    else this.#string(field, value);
  }

  nullableBytes(field: string, value: Uint8Array | null): void {
    if (value === null) return this.int32(field, -1);
    if (!ArrayBuffer.isView(value)) throw mistyped(field, "a Uint8Array", value);
    this.int32(field, value.length);
    this.#append(value);
  }

  /** An array of strings. */
  names(field: string, names: readonly string[]): void {
    this.int32(field, names.length);
    for (const name of names) this.#string(field, name);
  }

  /** An array of topics, each with an array of partitions. */
  topicPartitions(field: string, entries: readonly TopicPartitions[]): void {
    const topicField = `${field}[].topic`;
    const partitionsField = `${field}[].partitions`;
    this.int32(field, entries.length);
    for (const { topic, partitions } of entries) {
      this.#string(topicField, topic);
      this.int32(partitionsField, partitions.length);
      for (let i = 0; i < partitions.length; i++) this.int32(partitionsField, partitions[i]);
    }
  }

  #string(field: string, value: string): void {
    const bytes = this.#encoded.get(value) ?? this.#encode(field, value);
    this.int16(bytes.length);
    this.#append(bytes);
  }

  #encode(field: string, value: string): Uint8Array {
    if (typeof value !== "string") throw mistyped(field, "a string", value);
    const bytes = UTF8.encode(value);
    if (bytes.length > LONGEST_STRING) {
      throw new RangeError(`${field} must fit in ${LONGEST_STRING} bytes, got ${bytes.length}`);
    }
    this.#encoded.set(value, bytes);
    return bytes;
  }

  #append(bytes: Uint8Array): void {
    const start = this.#reserve(bytes.length);
    this.#bytes.set(bytes, start);
  }

  /** Makes room for `length` more bytes, which may replace the buffer, and returns their start. */
  #reserve(length: number): number {
    const start = this.#length;
    this.#length += length;
    if (this.#length > this.#bytes.length) {
      const larger = new Uint8Array(2 * this.#length);
      larger.set(this.#bytes);
      this.#bytes = larger;
      this.#view = new DataView(larger.buffer);
    }
    return start;
  }
}

/** Refuses what would otherwise be iterated as something else, such as a lone topic name. */
export function checkArray<T>(field: string, value: readonly T[]): readonly T[] {
  if (!Array.isArray(value)) throw mistyped(field, "an array", value);
  return value;
}
