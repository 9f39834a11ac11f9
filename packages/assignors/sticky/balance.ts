import { ints } from "../arrays.ts";
import { Network, UNLIMITED } from "../flow/network.ts";
import { crowdedSide } from "../flow/solve.ts";
import type { IndexedGroup } from "../group/indexed_group.ts";
import type { Lists } from "../group/lists.ts";

/** The block of a subscription with no partitions. */
export const NO_BLOCK = -1;

/**
 * The group cut into blocks. An assignment has the least sum of squared loads exactly when no
 * partition leaves its block and every member carries its block's `load`, or one more.
 */
export interface Blocks {
  readonly blockOfSubscription: Int32Array;
  /** For each audience, those of its subscriptions that are in its block. */
  readonly takers: Lists;
  /** For each block, the lesser load, and how many members carry one more. */
  readonly levels: readonly { readonly load: number; readonly extras: number }[];
}

/** A part of the group whose loads are known to lie between `least` and `most`. */
interface Part {
  readonly audiences: readonly number[];
  readonly subscriptions: readonly number[];
  readonly least: number;
  readonly most: number;
}

/**
 * Finds the blocks by halving. Cap every member near the average load and place all that fits.
 * What is stuck, and every member that it can get to, is crowded: in any best assignment those
 * members carry at least the cap, all from their own side, and the others carry at most the cap.
 */
export function findBlocks(group: IndexedGroup): Blocks {
  const { audiences, subscriptionCount } = group;
  const supplyOf = ints(audiences.count);
  group.topics.forEach(({ partitions }, topic) => supplyOf[group.audienceOf[topic]] += partitions);
  const sizeOf = ints(subscriptionCount);
  for (const subscription of group.subscriptionOf) sizeOf[subscription]++;

  const blockOfAudience = ints(audiences.count);
  const blockOfSubscription = ints(subscriptionCount).fill(NO_BLOCK);
  const levels: { load: number; extras: number }[] = [];
  const nodeOf = ints(subscriptionCount).fill(-1);
  const parts = [wholeGroup(group)];

  for (let part = parts.pop(); part; part = parts.pop()) {
    if (part.audiences.length === 0) continue;
    const supply = part.audiences.reduce((sum, audience) => sum + supplyOf[audience], 0);
    const size = part.subscriptions.reduce((sum, subscription) => sum + sizeOf[subscription], 0);
    const load = Math.floor(supply / size);
    const extras = supply % size;
    if (!isLevel(part, load, extras)) {
      parts.push(...halve(part, Math.max(load, part.least + 1)));
      continue;
    }
    for (const audience of part.audiences) blockOfAudience[audience] = levels.length;
    for (const subscription of part.subscriptions) {
      blockOfSubscription[subscription] = levels.length;
    }
    levels.push({ load, extras });
  }
  const takers = levels.length <= 1 ? audiences : audiences.filtered(
    (audience, subscription) => blockOfAudience[audience] === blockOfSubscription[subscription],
  );
  return { blockOfSubscription, takers, levels };

  function halve(part: Part, cap: number): [Part, Part] {
    const { starts, items } = audiences;
    const network = new Network(part.audiences.reduce((sum, at) => sum + audiences.sizeOf(at), 0));
    for (const audience of part.audiences) network.addNode(supplyOf[audience]);
    for (const each of part.subscriptions) nodeOf[each] = network.addNode(-cap * sizeOf[each]);
    part.audiences.forEach((audience, node) => {
      for (let at = starts[audience], end = starts[audience + 1]; at < end; at++) {
        if (nodeOf[items[at]] >= 0) network.addEdge(node, nodeOf[items[at]], UNLIMITED);
      }
    });
    for (const subscription of part.subscriptions) nodeOf[subscription] = -1;

    const isCrowded = crowdedSide(network);
    const side = (crowded: boolean, least: number, most: number): Part => ({
      audiences: part.audiences.filter((_, node) => isCrowded(node) === crowded),
      subscriptions: part.subscriptions.filter((_, at) =>
        isCrowded(part.audiences.length + at) === crowded
      ),
      least,
      most,
    });
    return [side(true, cap, part.most), side(false, part.least, cap)];
  }
}

function wholeGroup({ audiences, subscriptionCount }: IndexedGroup): Part {
  const isServed = ints(subscriptionCount);
  for (let at = 0; at < audiences.items.length; at++) isServed[audiences.items[at]] = 1;
  const numbers = (count: number): number[] => [...Array(count).keys()];
  return {
    // Those with the fewest options are served first, which leaves the flow little to undo.
    audiences: numbers(audiences.count)
      .filter((audience) => audiences.sizeOf(audience) > 0)
      .sort((a, b) => audiences.sizeOf(a) - audiences.sizeOf(b)),
    subscriptions: numbers(subscriptionCount).filter((subscription) => isServed[subscription]),
    least: 0,
    most: Infinity,
  };
}

/** Whether the part's members can all be brought within one partition of each other. */
function isLevel(
  { audiences, subscriptions, least, most }: Part,
  load: number,
  extras: number,
): boolean {
  const anyoneCanTakeAnything = audiences.length === 1 || subscriptions.length === 1;
  const averageIsAtABound = extras === 0 && (load === least || load === most);
  return anyoneCanTakeAnything || averageIsAtABound || most - least <= 1;
}
