import { ints } from "../arrays.ts";
import { type IndexedGroup, NOBODY } from "../group/indexed_group.ts";
import type { Seating } from "./seating.ts";

/**
 * One topic as range hands it out. Subscribers are counted from 0 in seating order. Each has room
 * for an equal share, and for one more while the remainder lasts.
 */
export class TopicSplit {
  /** The topic's first partition, and the one after its last. */
  readonly first: number;
  readonly end: number;
  readonly subscriberCount: number;
  readonly #firstSeat: number;
  readonly #share: number;
  #extras: number;
  #held: Int32Array | undefined;

  constructor(
    group: IndexedGroup,
    readonly seating: Seating,
    topic: number,
    readonly ownerOf: Int32Array,
  ) {
    const audience = group.audienceOf[topic];
    this.first = group.firstPartition[topic];
    this.end = group.firstPartition[topic + 1];
    this.subscriberCount = seating.seats.sizeOf(audience);
    this.#firstSeat = seating.seats.starts[audience];
    this.#share = (this.end - this.first) / this.subscriberCount | 0;
    this.#extras = this.end - this.first - this.#share * this.subscriberCount;
  }

  memberAt(subscriber: number): number {
    return this.seating.memberIn[this.seating.seats.items[this.#firstSeat + subscriber]];
  }

  roomOf(subscriber: number): number {
    return this.#share + (this.#extras > 0 ? 1 : 0) - (this.#held ? this.#held[subscriber] : 0);
  }

  give(subscriber: number, partition: number): void {
    this.#held ??= ints(this.subscriberCount);
    this.ownerOf[partition] = this.memberAt(subscriber);
    if (++this.#held[subscriber] > this.#share) this.#extras--;
  }

  /** Ends the split: each subscriber in turn fills its room with the lowest partitions left. */
  fill(): void {
    const { ownerOf, end } = this;
    let partition = this.first;
    for (let subscriber = 0; subscriber < this.subscriberCount && partition < end; subscriber++) {
      let room = this.roomOf(subscriber);
      if (room <= 0) continue;
      if (this.#extras > 0) this.#extras--;
      for (const member = this.memberAt(subscriber); room > 0 && partition < end; partition++) {
        if (ownerOf[partition] !== NOBODY) continue;
        ownerOf[partition] = member;
        room--;
      }
    }
  }
}
