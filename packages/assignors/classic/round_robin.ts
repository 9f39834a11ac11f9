import { type IndexedGroup, noOwners } from "../group/indexed_group.ts";
import { seatMembers } from "./seating.ts";

/** Deals the partitions of the sorted topics with one cursor that skips non-subscribers. */
export function placeRoundRobin(group: IndexedGroup): Int32Array {
  const { firstPartition, audienceOf } = group;
  const { memberIn, seats } = seatMembers(group);
  const ownerOf = noOwners(group);
  let nextSeat = 0;
  for (let topic = 0; topic < group.topics.length; topic++) {
    const audience = audienceOf[topic];
    const from = seats.starts[audience];
    const to = seats.starts[audience + 1];
    if (from === to) continue;
    let at = seats.seek(audience, nextSeat);
    const end = firstPartition[topic + 1];
    for (let partition = firstPartition[topic]; partition < end; partition++) {
      if (at === to) at = from;
      ownerOf[partition] = memberIn[seats.items[at++]];
    }
    nextSeat = seats.items[at - 1] + 1;
  }
  return ownerOf;
}
