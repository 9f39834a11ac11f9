import { type IndexedGroup, noOwners } from "../group/indexed_group.ts";
import { indexRacks } from "../group/racks.ts";
import { RackMatcher } from "./rack_matcher.ts";
import { seatMembers } from "./seating.ts";
import { TopicSplit } from "./topic_split.ts";

/** Splits each topic into contiguous blocks, after matching racks as KIP-881 does. */
export function placeInRanges(group: IndexedGroup): Int32Array {
  const { topics, firstPartition } = group;
  const seating = seatMembers(group);
  const ownerOf = noOwners(group);
  const racks = indexRacks(group);
  const matcher = racks && new RackMatcher(group, seating, racks);

  if (!matcher || !topics.some((_, topic) => matcher.needsRacks(topic))) {
    for (let topic = 0; topic < topics.length; topic++) {
      new TopicSplit(group, seating, topic, ownerOf).fill();
    }
    return ownerOf;
  }

  for (const bucket of coPartitioned(group)) {
    const split = new TopicSplit(group, seating, bucket[0], ownerOf);
    if (bucket.length > 1) matcher.matchByPartition(split, bucket);
    else if (matcher.needsRacks(bucket[0])) matcher.matchByMember(split);
    split.fill();
    // Topics of a bucket start alike and take the same steps, so they end alike.
    for (const topic of bucket) ownerOf.copyWithin(firstPartition[topic], split.first, split.end);
  }
  return ownerOf;
}

/** The topics, in buckets of the same subscribers and partition count. */
function coPartitioned({ topics, audienceOf, audiences }: IndexedGroup): Iterable<number[]> {
  const buckets = new Map<number, number[]>();
  topics.forEach(({ partitions }, topic) => {
    const key = partitions * audiences.count + audienceOf[topic];
    const bucket = buckets.get(key);
    if (bucket) bucket.push(topic);
    else buckets.set(key, [topic]);
  });
  return buckets.values();
}
