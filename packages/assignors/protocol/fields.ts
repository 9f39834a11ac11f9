// The rules for fields that several messages have.
import { checkArray, shown } from "../group/checks.ts";
import type { TopicPartitions } from "../types.ts";
import type { Reader } from "./reader.ts";
import type { Writer } from "./writer.ts";

/** The newest version of both ConsumerProtocol messages. */
export const LATEST_VERSION = 3;

/** The generation of a member that has not been in one, or does not say. */
export const NO_GENERATION = -1;

/** Later versions only add fields at the end, so the part that we know can always be read. */
export function readVersion(reader: Reader): number {
  return Math.min(reader.size16("version"), LATEST_VERSION);
}

/** Returns the version written: as in Java, the latest stands in for any higher one. */
export function writeVersion(writer: Writer, requested: number): number {
  if (!Number.isInteger(requested) || requested < 0) {
    throw new RangeError(`version must be a non-negative integer, got ${shown(requested)}`);
  }
  const version = Math.min(requested, LATEST_VERSION);
  writer.int16(version);
  return version;
}

export function readGeneration(reader: Reader): number {
  return Math.max(reader.int32("generation"), NO_GENERATION);
}

/** Copies the user data, since the message may sit in a pooled buffer that is about to be reused. */
export function detached<T extends { userData: Uint8Array | null }>(message: T): T {
  return { ...message, userData: message.userData?.slice() ?? null };
}

/**
 * Java holds a flat list of partitions, so it writes a topic once and never with none. This gives
 * new entries like that, with topics in order of first appearance.
 */
export function groupByTopic(
  field: string,
  entries: readonly TopicPartitions[],
): { topic: string; partitions: number[] }[] {
  const byTopic = new Map<string, number[]>();
  for (const entry of checkArray(field, entries)) {
    if (checkArray(`${field}[].partitions`, entry?.partitions).length === 0) continue;
    const { topic, partitions } = entry;
    const earlier = byTopic.get(topic);
    if (earlier) partitions.forEach((partition) => earlier.push(partition));
    else byTopic.set(topic, [...partitions]);
  }
  return Array.from(byTopic, ([topic, partitions]) => ({ topic, partitions }));
}
