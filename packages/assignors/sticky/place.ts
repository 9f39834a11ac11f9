import type { Claims } from "../group/claims.ts";
import type { IndexedGroup } from "../group/indexed_group.ts";
import { indexRacks } from "../group/racks.ts";
import { placeGrowing } from "../growth/place.ts";
import { allot } from "./allot.ts";
import { deal } from "./deal.ts";
import { keep } from "./keep.ts";
import { poseProblem } from "./problem.ts";

/**
 * An owner for each partition, best in this order:
 *
 * 1. Balance: the least sum of squared loads (`balance.ts`).
 * 2. Racks: the fewest partitions read across racks.
 * 3. Current claims, and then
 * 4. stale claims: the most partitions left with their holders (2 to 4 in `allot.ts`).
 * 5. Spread: each topic evenly over its subscribers (`keep.ts` and `deal.ts`).
 *
 * The first four are exact, and are settled on counts alone. Spread picks the partitions. It
 * is promised only to a plain group that grows, which has a shortcut (`growth/`).
 */
export function placeOptimally(group: IndexedGroup, claims: Claims): Int32Array {
  const racks = indexRacks(group);
  const grown = racks ? null : placeGrowing(group, claims);
  if (grown) return grown;

  const problem = poseProblem(group, claims, racks);
  const allotment = allot(problem);
  const ownerOf = keep(problem, allotment);
  deal(problem, allotment, ownerOf);
  return ownerOf;
}
