// What KV holds for a group: each partition's floor, the lowest generation that has not ended.
// Floors only rise, so any copy, however old or partial, refuses only what the object would.
import type { Grant, PartitionStatus } from "@fenceline/ack-fencing";
import type { ObjectId } from "./bindings.ts";

/** Keeps a value cheap to read and parse. Partitions past it are left to the object. */
export const LONGEST_FLOORS = 1_000_000;

type Encoded = [topic: string, floors: [partition: number, floor: number][]][];

/** Derived from the object's id, so that a recreated object never meets its predecessor's floors. */
export function floorsKey(id: ObjectId): string {
  return `floors/v1/${id}`;
}

/** Takes partitions in order of topic, as `Fence.status` gives them. */
export function encodeFloors(partitions: readonly PartitionStatus[]): string {
  const topics: Encoded = [];
  let length = 0;
  for (const { topic, partition, generation, memberId } of partitions) {
    const floor = memberId === null ? generation + 1 : generation;
    const isNewTopic = topics.at(-1)?.[0] !== topic;
    length +=
      JSON.stringify(isNewTopic ? [topic, [[partition, floor]]] : [partition, floor]).length;
    if (++length >= LONGEST_FLOORS) break;
    if (isNewTopic) topics.push([topic, []]);
    topics.at(-1)![1].push([partition, floor]);
  }
  return JSON.stringify(topics);
}

export class Floors {
  readonly #topics: Map<string, Map<number, number>>;

  constructor(encoded: string = "[]") {
    const topics: Encoded = JSON.parse(encoded);
    this.#topics = new Map(topics.map(([topic, floors]) => [topic, new Map(floors)]));
  }

  hasEnded({ topic, partition, generation }: Grant): boolean {
    return generation < (this.#topics.get(topic)?.get(partition) ?? 0);
  }
}
