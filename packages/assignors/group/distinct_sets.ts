import { ints, widened } from "../arrays.ts";
import { Lists } from "./lists.ts";

/**
 * Numbers distinct sets of small integers, in the order in which they are first seen. A set is
 * drafted with `add`, in any order and with any repeats, and then ended with `finish`.
 */
export class DistinctSets {
  #count = 0;
  #starts = ints(16);
  /** The finished sets, and then the draft. */
  #items = ints(64);
  #end = 0;
  #draft = 1;
  /** A sum, so that order makes no difference and no draft needs sorting. */
  #hash = 0;
  /** By item: the last draft that held it. */
  #lastDraftOf = ints(64);
  /** An open hash table. Each slot is a hash, then its set's number plus one, or zero if free. */
  #slots = ints(64);

  add(item: number): void {
    if (item >= this.#lastDraftOf.length) this.#lastDraftOf = widened(this.#lastDraftOf, item);
    if (this.#lastDraftOf[item] === this.#draft) return;
    this.#lastDraftOf[item] = this.#draft;
    if (this.#end === this.#items.length) this.#items = widened(this.#items, this.#end);
    this.#items[this.#end++] = item;
    this.#hash = this.#hash + scrambled(item) | 0;
  }

  /** Returns the draft's number, and starts an empty one. */
  finish(): number {
    const slots = this.#slots;
    let slot = firstSlot(slots, this.#hash);
    while (slots[slot + 1] > 0) {
      if (slots[slot] === this.#hash && this.#equalsDraft(slots[slot + 1] - 1)) break;
      slot = nextSlot(slots, slot);
    }
    const set = slots[slot + 1] > 0 ? slots[slot + 1] - 1 : this.#keepDraft(slot);
    this.#end = this.#starts[this.#count];
    this.#hash = 0;
    this.#draft++;
    return set;
  }

  /** Each set, in the order in which its items were first added. */
  toLists(): Lists {
    return new Lists(this.#starts.subarray(0, this.#count + 1), this.#items.subarray(0, this.#end));
  }

  #equalsDraft(set: number): boolean {
    const from = this.#starts[set];
    const to = this.#starts[set + 1];
    if (to - from !== this.#end - this.#starts[this.#count]) return false;
    for (let at = from; at < to; at++) {
      if (this.#lastDraftOf[this.#items[at]] !== this.#draft) return false;
    }
    return true;
  }

  #keepDraft(slot: number): number {
    const count = ++this.#count;
    if (count === this.#starts.length) this.#starts = widened(this.#starts, count);
    this.#starts[count] = this.#end;
    this.#slots[slot] = this.#hash;
    this.#slots[slot + 1] = count;
    if (4 * count > this.#slots.length) this.#slots = rehashed(this.#slots);
    return count - 1;
  }
}

function scrambled(item: number): number {
  const product = Math.imul(item + 1, 0x9e3779b1);
  const mixed = Math.imul(product ^ (product >>> 15), 0x85ebca6b);
  return mixed ^ (mixed >>> 13);
}

function firstSlot(slots: Int32Array, hash: number): number {
  return hash & (slots.length - 2);
}

function nextSlot(slots: Int32Array, slot: number): number {
  return (slot + 2) & (slots.length - 2);
}

function rehashed(old: Int32Array): Int32Array {
  const slots = ints(4 * old.length);
  for (let from = 0; from < old.length; from += 2) {
    if (old[from + 1] === 0) continue;
    let slot = firstSlot(slots, old[from]);
    while (slots[slot + 1] > 0) slot = nextSlot(slots, slot);
    slots[slot] = old[from];
    slots[slot + 1] = old[from + 1];
  }
  return slots;
}
