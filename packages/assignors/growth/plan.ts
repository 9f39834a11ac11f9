// One history for a group, from its first member until no member has two of a topic, in which each
// join keeps loads and topics even and moves only the newcomer's share. It depends on the topic
// sizes alone, so any leader can find the group's place in it again.
//
// It is built from the last seat back, as in Baranyai's theorem. Think of what the first n seats
// hold when there are n members, in a row by how long they keep it. Seat n takes one from each layer
// of n, so that of what is left at any later time it has an nth, rounded: both of each topic and of
// the whole. The other seats keep those partitions only until it joins, so they go to the row's end.
import { ints } from "../arrays.ts";
import { LayerMatcher } from "./layer_matcher.ts";
import { Layers } from "./layers.ts";
import { Tally } from "./tally.ts";

/** The plan just before and just after one member joins. */
export interface PlannedJoin {
  readonly before: Tally;
  readonly after: Tally;
}

/** The join that brings a group to `memberCount`, which is at most the largest of `sizes`. */
export function plannedJoin(sizes: readonly number[], memberCount: number): PlannedJoin {
  const topicOf = ints(sizes.reduce((sum, size) => sum + size));
  for (let topic = 0, at = 0; topic < sizes.length; topic++) {
    topicOf.fill(topic, at, at += sizes[topic]);
  }
  const layers = new Layers(topicOf, sizes.length, sizes.reduce((a, b) => Math.max(a, b)));
  const matcher = new LayerMatcher(layers);
  // A partition is with the last seat, of those filled, that ever takes it. Seat 0 takes all.
  const seatBefore = ints(topicOf.length);
  const seatAfter = ints(topicOf.length);
  const { picks } = matcher;
  for (let seat = layers.width - 1; seat > 0; seat--) {
    const count = matcher.match();
    layers.narrow(picks, count);
    for (let at = 0; seat < memberCount && at < count; at++) {
      seatAfter[picks[at]] ||= seat;
      if (seat < memberCount - 1) seatBefore[picks[at]] ||= seat;
    }
  }

  const before = new Tally(sizes, memberCount - 1, memberCount);
  const after = new Tally(sizes, memberCount, memberCount);
  for (let partition = 0; partition < topicOf.length; partition++) {
    before.add(topicOf[partition], seatBefore[partition], 1);
    after.add(topicOf[partition], seatAfter[partition], 1);
  }
  return { before, after };
}

/** `actual` after the planned join, or null if its members do not hold what the plan's do. */
export function follow({ before, after }: PlannedJoin, actual: Tally): Tally | null {
  const { sizes, memberCount } = actual;
  const plannedSeats = seatsByHoldings(before);
  const actualSeats = seatsByHoldings(actual);
  const result = new Tally(sizes, memberCount + 1, memberCount + 1);
  for (let topic = 0; topic < sizes.length; topic++) {
    for (let at = 0; at < memberCount; at++) {
      if (before.at(topic, plannedSeats[at]) !== actual.at(topic, actualSeats[at])) return null;
      result.add(topic, actualSeats[at], after.at(topic, plannedSeats[at]));
    }
    result.add(topic, memberCount, after.at(topic, memberCount));
  }
  return result;
}

function seatsByHoldings(tally: Tally): number[] {
  return [...Array(tally.memberCount).keys()].sort((a, b) => {
    let topic = 0;
    while (topic < tally.sizes.length - 1 && tally.at(topic, a) === tally.at(topic, b)) topic++;
    return tally.at(topic, a) - tally.at(topic, b);
  });
}
