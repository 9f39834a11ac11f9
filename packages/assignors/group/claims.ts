import { mistyped } from "./checks.ts";
import { type IndexedGroup, NOBODY, noOwners } from "./indexed_group.ts";

/** What the members say that they own, with conflicts settled. */
export interface Claims {
  /**
   * By partition: its only claimant at the highest generation claimed for it. `NOBODY` if it is
   * unclaimed, and a lower number if claimants tie.
   */
  readonly holderOf: Int32Array;
  /** Whether no member claims anything, as in a new group. */
  readonly isEmpty: boolean;
  /** By member: whether its generation is the highest in the group. */
  readonly isCurrent: readonly boolean[];
}

export function resolveClaims(group: IndexedGroup): Claims {
  const generations = group.members.map((member) => member.generation ?? -1);
  const holderOf = noOwners(group);
  for (let member = 0; member < generations.length; member++) {
    recordClaims(group, member, generations, holderOf);
  }
  const highest = generations.reduce((a, b) => Math.max(a, b), -Infinity);
  return {
    holderOf,
    isEmpty: group.members.every(({ owned }) => !owned?.length),
    isCurrent: generations.map((generation) => generation === highest),
  };
}

/** Takes back each partition that a member other than its new owner may still be reading. */
export function withholdContested(ownerOf: Int32Array, { holderOf }: Claims): Int32Array {
  for (let partition = 0; partition < ownerOf.length; partition++) {
    const holder = holderOf[partition];
    if (holder !== NOBODY && holder !== ownerOf[partition]) ownerOf[partition] = NOBODY;
  }
  return ownerOf;
}

// A tie keeps one of its members, so that a later claim can be weighed against their generation.
// The function is its own inverse.
function tie(member: number): number {
  return NOBODY - 1 - member;
}

function recordClaims(
  group: IndexedGroup,
  member: number,
  generations: readonly number[],
  holderOf: Int32Array,
): void {
  const { topicNamed, firstPartition } = group;
  const owned = group.members[member].owned ?? [];
  for (let entry = 0; entry < owned.length; entry++) {
    const name = owned[entry]?.topic;
    const topic = topicNamed.get(name);
    if (topic === undefined) {
      if (typeof name === "string") continue;
      throw badClaim(group, member, `[${entry}].topic`, "a string", name);
    }
    const { partitions } = owned[entry];
    if (!Array.isArray(partitions)) {
      throw badClaim(group, member, `[${entry}].partitions`, "an array", partitions);
    }
    const first = firstPartition[topic];
    const count = firstPartition[topic + 1] - first;
    for (let at = 0; at < partitions.length; at++) {
      const number = partitions[at];
      // Passing over a claim such as "3" would hand out a partition that is still being read.
      if (!Number.isInteger(number)) {
        throw badClaim(group, member, `[${entry}].partitions[${at}]`, "an integer", number);
      }
      if (number < 0 || number >= count) continue;
      const rival = holderOf[first + number];
      holderOf[first + number] = rival === NOBODY ? member : settle(rival, member, generations);
    }
  }
}

function settle(rival: number, member: number, generations: readonly number[]): number {
  const lead = generations[member] - generations[rival >= 0 ? rival : tie(rival)];
  if (lead > 0 || rival === member) return member;
  return lead < 0 ? rival : tie(member);
}

function badClaim(
  group: IndexedGroup,
  member: number,
  path: string,
  expected: string,
  value: unknown,
): TypeError {
  const at = group.source.members.indexOf(group.members[member]);
  return mistyped(`members[${at}].owned${path}`, expected, value);
}
