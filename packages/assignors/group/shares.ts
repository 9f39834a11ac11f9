import { ints, intsFrom } from "../arrays.ts";
import type { TopicPartitions } from "../types.ts";
import type { IndexedGroup } from "./indexed_group.ts";
import { startsOf } from "./lists.ts";

/** A member's id and its partitions. */
export type Share = [string, TopicPartitions[]];

/** Puts the names back: turns an owner for each partition into each member's share, in order. */
export function* toShares(group: IndexedGroup, ownerOf: Int32Array): Iterable<Share> {
  const { members, topics } = group;
  const starts = startsOf(ownerOf, members.length);
  const pairs = pairsByOwner(group, ownerOf, starts);
  const names = topics.map((topic) => topic.name);
  for (let member = 0; member < members.length; member++) {
    const entries = toEntries(names, pairs, 2 * starts[member], 2 * starts[member + 1]);
    yield [members[member].id, entries];
  }
}

/** Topic, partition number, topic, partition number..., sorted by owner. */
function pairsByOwner(group: IndexedGroup, ownerOf: Int32Array, starts: Int32Array): Int32Array {
  const { firstPartition, topics, members } = group;
  const pairs = ints(2 * starts[members.length]);
  const next = intsFrom(starts);
  for (let topic = 0; topic < topics.length; topic++) {
    const first = firstPartition[topic];
    for (let partition = first, end = firstPartition[topic + 1]; partition < end; partition++) {
      const owner = ownerOf[partition];
      if (owner < 0) continue;
      const at = 2 * next[owner]++;
      pairs[at] = topic;
      pairs[at + 1] = partition - first;
    }
  }
  return pairs;
}

// Allocation is most of the cost of a large assignment, so every array is made at its final size.
function toEntries(
  names: readonly string[],
  pairs: Int32Array,
  from: number,
  to: number,
): TopicPartitions[] {
  let entryCount = from < to ? 1 : 0;
  for (let at = from + 2; at < to; at += 2) entryCount += +(pairs[at] !== pairs[at - 2]);
  const entries = new Array<TopicPartitions>(entryCount);
  for (let entry = 0, at = from; entry < entryCount; entry++) {
    const topic = pairs[at];
    let end = at + 2;
    while (end < to && pairs[end] === topic) end += 2;
    const partitions = end === at + 2 ? [pairs[at + 1]] : numbersIn(pairs, at, end);
    entries[entry] = { topic: names[topic], partitions };
    at = end;
  }
  return entries;
}

function numbersIn(pairs: Int32Array, from: number, to: number): number[] {
  const numbers = new Array<number>((to - from) >> 1);
  for (let at = 0; at < numbers.length; at++) numbers[at] = pairs[from + 2 * at + 1];
  return numbers;
}
