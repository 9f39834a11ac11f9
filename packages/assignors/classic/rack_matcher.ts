import { type IndexedGroup, NOBODY } from "../group/indexed_group.ts";
import { NO_RACK, type Racks } from "../group/racks.ts";
import type { Seating } from "./seating.ts";
import type { TopicSplit } from "./topic_split.ts";

/** Range's rack rules (KIP-881). A member with no rack matches every partition. */
export class RackMatcher {
  readonly #subscriberRacks: Set<number>[] = [];

  constructor(readonly group: IndexedGroup, readonly seating: Seating, readonly racks: Racks) {}

  /** Whether the topic's partitions differ in their racks, and a subscriber is in one of them. */
  needsRacks(topic: number): boolean {
    const { firstPartition, audienceOf } = this.group;
    const { rackSetOf, rackSets, rackOf } = this.racks;
    const sets = rackSetOf.subarray(firstPartition[topic], firstPartition[topic + 1]);
    if (sets.every((set) => set === sets[0])) return false;
    const { seats, memberIn } = this.seating;
    const present = this.#subscriberRacks[audienceOf[topic]] ??= new Set(
      seats.at(audienceOf[topic]).map((seat) => rackOf[memberIn[seat]]),
    );
    return sets.some((set) => rackSets.at(set).some((rack) => present.has(rack)));
  }

  /** For a lone topic: each subscriber in turn takes its lowest matching partitions. */
  matchByMember(split: TopicSplit): void {
    const { rackOf, rackSetOf, rackSets: { starts, items } } = this.racks;
    const partitionsIn = new RackStacks();
    for (let partition = split.end - 1; partition >= split.first; partition--) {
      const set = rackSetOf[partition];
      for (let at = starts[set]; at < starts[set + 1]; at++) {
        partitionsIn.push(items[at], partition);
      }
      partitionsIn.push(NO_RACK, partition);
    }
    for (let subscriber = 0; subscriber < split.subscriberCount; subscriber++) {
      const matching = partitionsIn.of(rackOf[split.memberAt(subscriber)]);
      while (matching.length > 0 && split.roomOf(subscriber) > 0) {
        const partition = matching.pop()!;
        if (split.ownerOf[partition] === NOBODY) split.give(subscriber, partition);
      }
    }
  }

  /** For a bucket: each partition number goes to the first subscriber that matches it in all. */
  matchByPartition(split: TopicSplit, bucket: readonly number[]): void {
    const { rackOf, rackSetOf, rackSets: { starts, items } } = this.racks;
    const subscribersIn = new RackStacks();
    for (let subscriber = split.subscriberCount - 1; subscriber >= 0; subscriber--) {
      subscribersIn.push(rackOf[split.memberAt(subscriber)], subscriber);
    }
    const firstWithRoom = (rack: number): number => {
      const waiting = subscribersIn.of(rack);
      // Room never comes back, so a full subscriber can be dropped for good.
      while (waiting.length > 0 && split.roomOf(waiting.at(-1)!) <= 0) waiting.pop();
      return waiting.at(-1) ?? split.subscriberCount;
    };
    for (let partition = split.first; partition < split.end; partition++) {
      const set = rackSetOf[partition];
      let chosen = firstWithRoom(NO_RACK);
      for (let at = starts[set]; at < starts[set + 1]; at++) {
        const candidate = firstWithRoom(items[at]);
        if (candidate < chosen && this.#holdsAll(items[at], bucket, partition - split.first)) {
          chosen = candidate;
        }
      }
      if (chosen < split.subscriberCount) split.give(chosen, partition);
    }
  }

  #holdsAll(rack: number, topics: readonly number[], number: number): boolean {
    const { rackSets, rackSetOf } = this.racks;
    const { firstPartition } = this.group;
    return topics.every((topic) =>
      rackSets.includes(rackSetOf[firstPartition[topic] + number], rack)
    );
  }
}

/** A stack for each rack that is used, so that many racks cost a small topic nothing. */
class RackStacks {
  readonly #stacks = new Map<number, number[]>();

  of(rack: number): number[] {
    let stack = this.#stacks.get(rack);
    if (!stack) this.#stacks.set(rack, stack = []);
    return stack;
  }

  push(rack: number, item: number): void {
    this.of(rack).push(item);
  }
}
