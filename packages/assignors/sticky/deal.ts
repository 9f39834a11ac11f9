import { ints, intsFrom } from "../arrays.ts";
import { NOBODY } from "../group/indexed_group.ts";
import { Lists } from "../group/lists.ts";
import type { Allotment, Route } from "./allot.ts";
import type { Problem } from "./problem.ts";

/** How far down a cohort's queue to look for a member that has less of the topic. */
const LOOKAHEAD = 16;

/** Gives each partition that has no owner yet to a member, along the allotment's routes. */
export function deal({ group, pools }: Problem, allotment: Allotment, ownerOf: Int32Array): void {
  const { firstPartition } = group;
  const memberCount = group.members.length;
  const { starts, items: queues } = queueRoutes(allotment);
  const next = intsFrom(starts);
  const heldBy = ints(memberCount);

  for (let topic = 0; topic < group.topics.length; topic++) {
    const first = firstPartition[topic];
    const end = firstPartition[topic + 1];
    if (pools.poolOf[first] < 0) continue;
    for (let partition = first; partition < end; partition++) {
      if (ownerOf[partition] !== NOBODY) heldBy[ownerOf[partition]]++;
    }
    let fewest = 0;
    for (let partition = first; partition < end; partition++) {
      if (ownerOf[partition] !== NOBODY) continue;
      const hub = queues[next[memberCount + pools.poolOf[partition]]++];
      const cohort = queues[next[hub]++];
      const front = next[cohort]++;
      if (heldBy[queues[front]] > fewest) {
        promoteEmptiest(queues, front, Math.min(front + LOOKAHEAD, starts[cohort + 1]), heldBy);
      }
      // A member with no more than the last one had is as good a choice as the search would find.
      fewest = heldBy[ownerOf[partition] = queues[front]]++;
    }
    for (let partition = first; partition < end; partition++) heldBy[ownerOf[partition]] = 0;
  }
}

/** Swaps the earliest member of `queue[front..end]` that holds the least to the front. */
function promoteEmptiest(queue: Int32Array, front: number, end: number, heldBy: Int32Array): void {
  let best = front;
  for (let at = front + 1; at < end; at++) if (heldBy[queue[at]] < heldBy[queue[best]]) best = at;
  const member = queue[best];
  queue[best] = queue[front];
  queue[front] = member;
}

/** For each node, where the partitions that pass through it go next, one entry a partition. */
function queueRoutes({ routes, nodeCount }: Allotment): Lists {
  const starts = ints(nodeCount + 1);
  const routesFrom = Lists.groupedBy(intsFrom(routes.map(({ from }) => from)), nodeCount);
  let longest = 0;
  for (const { from, count } of routes) {
    starts[from + 1] += count;
    longest = Math.max(longest, count);
  }
  for (let node = 0; node < nodeCount; node++) starts[node + 1] += starts[node];

  const queues = ints(starts[nodeCount]);
  const roundStarts = ints(longest + 1);
  for (let node = 0; node < nodeCount; node++) {
    const onward: Route[] = [];
    for (let at = routesFrom.starts[node]; at < routesFrom.starts[node + 1]; at++) {
      onward.push(routes[routesFrom.items[at]]);
    }
    if (onward.length === 1) queues.fill(onward[0].to, starts[node], starts[node + 1]);
    else if (onward.length > 1) interleave(onward, queues, starts[node], roundStarts);
  }
  return new Lists(starts, queues);
}

/**
 * Writes the routes' targets in rounds, so that any stretch of the queue, and thus any topic, is
 * shared in proportion. Counts of 3, 3 and 2 give `abc abc ab`: the busiest lead every round, which
 * keeps a fresh assignment within one partition in each topic.
 */
function interleave(routes: Route[], queue: Int32Array, start: number, next: Int32Array): void {
  const rounds = routes.reduce((most, { count }) => Math.max(most, count), 0);
  next.fill(0, 0, rounds + 1);
  for (const { count } of routes) {
    for (let turn = 0, pace = rounds / count; turn < count; turn++) next[(turn * pace | 0) + 1]++;
  }
  next[0] = start;
  for (let round = 0; round < rounds; round++) next[round + 1] += next[round];
  for (const busiest of [true, false]) {
    for (const { to, count } of routes) {
      if ((count === rounds) !== busiest) continue;
      for (let turn = 0, pace = rounds / count; turn < count; turn++) {
        queue[next[turn * pace | 0]++] = to;
      }
    }
  }
}
