import { ints } from "../arrays.ts";
import type { Topic } from "../types.ts";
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
  const rackOf = ints(members.length);
  members.forEach(({ rack }, member) => rackOf[member] = rack ? reader.rackNamed(rack) : NO_RACK);
  const memberRackCount = reader.rackCount;

  const rackSetOf = ints(group.partitionCount);
  topics.forEach((topic, at) => {
    for (let partition = 0, first = firstPartition[at]; partition < topic.partitions; partition++) {
      rackSetOf[first + partition] = reader.setOf(topic, partition);
    }
  });
  return { rackOf, memberRackCount, rackSetOf, rackSets: reader.sets.toLists() };
}

/** Whether a member in `rack` would read a partition on `rackSet` from another rack. */
export function isCrossRack(racks: Racks, rack: number, rackSet: number): boolean {
  return rack !== NO_RACK && rackSet !== UNKNOWN_RACKS && !racks.rackSets.includes(rackSet, rack);
}

class RackReader {
  readonly sets: DistinctLists = new DistinctLists();
  /** By rack. `NO_RACK` has no name. */
  readonly #names: (string | undefined)[] = [undefined];
  readonly #numbers = new Map<string, number>();
  readonly #guesses = ints(128);
  /** Most clusters have a few racks. Then a set fits in a bit mask, and is sorted only once. */
  readonly #setOfMask = new Map<number, number>();
  #found = ints(8);

  constructor(readonly group: IndexedGroup) {
    this.sets.numberOf(this.#found, 0, 0); // takes the number UNKNOWN_RACKS
  }

  get rackCount(): number {
    return this.#names.length;
  }

  rackNamed(name: string): number {
    // Rack names differ at the end, and a guess from there is several times quicker than a Map.
    const last = name.length - 1;
    const slot = last < 1 ? 0 : (10 * name.charCodeAt(last - 1) + name.charCodeAt(last)) & 127;
    if (this.#names[this.#guesses[slot]] === name) return this.#guesses[slot];
    let rack = this.#numbers.get(name);
    if (rack === undefined) this.#numbers.set(name, rack = this.#names.push(name) - 1);
    return this.#guesses[slot] = rack;
  }

  /** The number of the set of racks that a partition's replicas are in. */
  setOf(topic: Topic, partition: number): number {
    const names = topic.racks?.[partition];
    if (names == null) return UNKNOWN_RACKS;
    if (!Array.isArray(names)) throw this.#badRacks(topic, partition, names);
    if (names.length > this.#found.length) this.#found = ints(names.length);
    let count = 0;
    let mask = 0;
    for (let replica = 0; replica < names.length; replica++) {
      const name = names[replica];
      if (typeof name === "string") {
        const rack = this.#found[count++] = this.rackNamed(name);
        mask |= rack < 30 ? 1 << rack : -1;
        // Null is what metadata gives for a broker with no rack.
      } else if (name != null) throw this.#badRacks(topic, partition, name);
    }
    let set = mask < 0 ? undefined : this.#setOfMask.get(mask);
    if (set === undefined) {
      set = this.sets.numberOf(this.#found, 0, sortDistinct(this.#found, count));
      if (mask >= 0) this.#setOfMask.set(mask, set);
    }
    return set;
  }

  #badRacks(topic: Topic, partition: number, value: unknown): TypeError {
    const at = this.group.source.topics.indexOf(topic);
    return mistyped(`topics[${at}].racks[${partition}]`, "an array of strings", value);
  }
}

/** Sorts the first few items in place and drops repeats. Returns how many are left. */
function sortDistinct(items: Int32Array, count: number): number {
  let sorted = 0;
  for (let next = 0; next < count; next++) {
    const item = items[next];
    let at = sorted;
    while (at > 0 && items[at - 1] > item) at--;
    if (at > 0 && items[at - 1] === item) continue;
    for (let later = sorted++; later > at; later--) items[later] = items[later - 1];
    items[at] = item;
  }
  return sorted;
}
