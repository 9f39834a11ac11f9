import { mistyped } from "./checks.ts";
import type { IndexedGroup } from "./indexed_group.ts";
import { DistinctLists, type Lists } from "./lists.ts";

/** The rack of a member that names none. */
export const NO_RACK = 0;
/** The rack set of a partition whose replicas name no rack. */
export const UNKNOWN_RACKS = 0;

/** Where members and replicas are. */
export interface Racks {
  /** By member. */
  readonly rackOf: Int32Array;
  /** Racks numbered below this, `NO_RACK` among them, are those that a member can be in. */
  readonly memberRackCount: number;
  /** By partition. */
  readonly rackSetOf: Int32Array;
  /** Each distinct set of replica racks, ascending. */
  readonly rackSets: Lists;
}

/** Numbers the group's racks, or returns null if they cannot matter. */
export function indexRacks(group: IndexedGroup): Racks | null {
  const { members, topics, firstPartition } = group;
  if (!members.some((member) => member.rack) || !topics.some((topic) => topic.racks)) return null;

  const reader = new RackReader(group);
  const rackOf = new Int32Array(members.length);
  members.forEach(({ rack }, member) => rackOf[member] = rack ? reader.rackNamed(rack) : NO_RACK);
  const memberRackCount = reader.rackCount;

  const rackSetOf = new Int32Array(group.partitionCount);
  for (let topic = 0; topic < topics.length; topic++) {
    reader.readTopic(topic, rackSetOf, firstPartition[topic]);
  }
  return { rackOf, memberRackCount, rackSetOf, rackSets: reader.sets.toLists() };
}

/** Whether a member in `rack` would read a partition on `rackSet` from another rack. */
export function isCrossRack(racks: Racks, rack: number, rackSet: number): boolean {
  return rack !== NO_RACK && rackSet !== UNKNOWN_RACKS && !racks.rackSets.includes(rackSet, rack);
}

class RackReader {
  readonly sets: DistinctLists = new DistinctLists();
  readonly #numbers = new Map<string, number>();
  #found = new Int32Array(8);

  constructor(readonly group: IndexedGroup) {
    this.sets.numberOf(this.#found, 0, 0); // takes the number UNKNOWN_RACKS
  }

  get rackCount(): number {
    return this.#numbers.size + 1;
  }

  rackNamed(name: string): number {
    let rack = this.#numbers.get(name);
    if (rack === undefined) this.#numbers.set(name, rack = this.rackCount);
    return rack;
  }

  readTopic(topic: number, rackSetOf: Int32Array, first: number): void {
    const { racks, partitions } = this.group.topics[topic];
    if (!racks) return;
    for (let partition = 0; partition < partitions; partition++) {
      const names = racks[partition];
      if (names == null) continue;
      const count = Array.isArray(names) ? this.#read(names) : -1;
      if (count < 0) {
        const at = this.group.source.topics.indexOf(this.group.topics[topic]);
        const culprit = Array.isArray(names) ? names.find(isBadName) : names;
        throw mistyped(`topics[${at}].racks[${partition}]`, "an array of strings", culprit);
      }
      rackSetOf[first + partition] = this.sets.numberOf(this.#found, 0, count);
    }
  }

  /** Writes the racks to `#found`, ascending and once each. Returns their count, or -1 if bad. */
  #read(names: readonly string[]): number {
    if (names.length > this.#found.length) this.#found = new Int32Array(names.length);
    const found = this.#found;
    let count = 0;
    for (let replica = 0; replica < names.length; replica++) {
      const name = names[replica];
      if (isBadName(name)) return -1;
      if (name == null) continue;
      const rack = this.rackNamed(name);
      let at = count;
      while (at > 0 && found[at - 1] > rack) at--;
      if (at > 0 && found[at - 1] === rack) continue;
      for (let later = count++; later > at; later--) found[later] = found[later - 1];
      found[at] = rack;
    }
    return count;
  }
}

// Null is what metadata gives for a broker with no rack.
function isBadName(name: unknown): boolean {
  return typeof name !== "string" && name != null;
}
