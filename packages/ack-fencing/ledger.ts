import { LIMITS } from "./limits.ts";
import type { Grant } from "./types.ts";

/** The latest grant of a partition. */
export interface Tenure extends Grant {
  /** Null once released. */
  memberId: string | null;
  groupGeneration: number;
  /** The generation that a takeover named to get this grant; null if it was claimed. */
  tookOver: number | null;
}

/** A partition's latest grant and the ids under it. Idle partitions carry no sets. */
export interface PartitionState extends Tenure {
  /** Its place in `Ledger.partitions`. */
  readonly index: number;
  open: Set<string> | undefined;
  settled: Set<string> | undefined;
}

/** A group's state, and the bookkeeping that bounds it. What may change is for `Fence` to say. */
export class Ledger {
  /** In order of first claim. */
  readonly partitions: PartitionState[] = [];
  openCount = 0;
  /** Rises with every change. */
  revision = 0;

  readonly #topics = new Map<string, Map<number, PartitionState>>();
  readonly #names = new Names();

  // A ring of the latest settled ids. An entry outlives its grant, as a gap, until overwritten.
  readonly #settledIds: string[] = [];
  readonly #settledOn: (PartitionState | undefined)[] = [];
  readonly #settledUnder: number[] = [];
  #nextSettled = 0;

  find(topic: string, partition: number): PartitionState | undefined {
    return this.#topics.get(topic)?.get(partition);
  }

  /** Throws unless the group would stay within its limits with these granted to this member. */
  checkRoom(
    wanted: readonly Omit<Grant, "generation">[],
    memberId: string,
    field: string,
  ): void {
    const added = new Map<string, Set<number>>();
    for (const { topic, partition } of wanted) {
      if (this.find(topic, partition)) continue;
      added.set(topic, (added.get(topic) ?? new Set<number>()).add(partition));
    }
    let partitions = this.partitions.length;
    for (const numbers of added.values()) partitions += numbers.size;
    if (partitions > LIMITS.partitions) {
      throw new RangeError(
        `${field} would bring the group to ${partitions} partitions, over the limit of ${LIMITS.partitions}`,
      );
    }
    // Only new partitions are turned away while a member id of slack remains, so that a group at
    // its limit can still change owners.
    const slack = added.size === 0 ? LIMITS.memberIdLength : 0;
    const length = this.#names.lengthWith(new Set([memberId, ...added.keys()]));
    if (length > LIMITS.namesLength + slack) {
      throw new RangeError(
        `${field} would bring the group's topic names and member ids to ${length} characters, over the limit of ${LIMITS.namesLength}`,
      );
    }
  }

  /** Starts a new tenure, which voids the ids of the one before. */
  grant(tenure: Tenure): void {
    const state = this.find(tenure.topic, tenure.partition) ?? this.#add(tenure);
    this.release(state);
    state.generation = tenure.generation;
    state.groupGeneration = tenure.groupGeneration;
    state.tookOver = tenure.tookOver;
    if (tenure.memberId !== null) state.memberId = this.#names.retain(tenure.memberId);
  }

  release(state: PartitionState): void {
    if (state.memberId !== null) this.#names.drop(state.memberId);
    this.openCount -= state.open?.size ?? 0;
    state.memberId = null;
    state.open = state.settled = undefined;
    this.revision++;
  }

  open(state: PartitionState, messageId: string): void {
    const open = state.open ??= new Set();
    const before = open.size;
    const added = open.add(messageId).size - before;
    this.openCount += added;
    this.revision += added;
  }

  /** Settles the id if it is open, and says whether it was. */
  settle(state: PartitionState, messageId: string): boolean {
    if (!state.open?.delete(messageId)) return false;
    this.openCount--;
    this.revision++;
    this.remember(state, messageId);
    return true;
  }

  /** Records a settled id (or, with no partition, a gap), and forgets the oldest if need be. */
  remember(state: PartitionState | undefined, messageId: string): void {
    const slot = this.#nextSettled;
    this.#nextSettled = slot + 1 === LIMITS.settledIds ? 0 : slot + 1;
    if (slot < this.#settledIds.length) {
      this.#holderOf(slot)?.settled?.delete(this.#settledIds[slot]);
    }
    this.#settledIds[slot] = messageId;
    this.#settledOn[slot] = state;
    this.#settledUnder[slot] = state?.generation ?? 0;
    if (state) (state.settled ??= new Set()).add(messageId);
  }

  /** How many settled ids and gaps are remembered. */
  get rememberedCount(): number {
    return this.#settledIds.length;
  }

  /** The settled id at a position counted from the oldest. A gap has no partition. */
  remembered(position: number): [state: PartitionState | undefined, messageId: string] {
    const slot = (this.#nextSettled + position) % this.#settledIds.length;
    const state = this.#holderOf(slot);
    return [state, state ? this.#settledIds[slot] : ""];
  }

  #holderOf(slot: number): PartitionState | undefined {
    const state = this.#settledOn[slot];
    const current = state?.generation === this.#settledUnder[slot] && state.memberId !== null;
    return current ? state : undefined;
  }

  #add({ topic, partition }: Grant): PartitionState {
    const state: PartitionState = {
      topic: this.#names.retain(topic),
      partition,
      generation: 0,
      memberId: null,
      groupGeneration: 0,
      tookOver: null,
      index: this.partitions.length,
      open: undefined,
      settled: undefined,
    };
    this.partitions.push(state);
    this.#topics.set(state.topic, (this.#topics.get(topic) ?? new Map()).set(partition, state));
    return state;
  }
}

/** One copy of each topic name and member id in use, however many partitions share it. */
class Names {
  readonly #entries = new Map<string, { readonly name: string; uses: number }>();
  #length = 0;

  retain(name: string): string {
    let entry = this.#entries.get(name);
    if (!entry) {
      this.#entries.set(name, entry = { name, uses: 0 });
      this.#length += name.length;
    }
    entry.uses++;
    return entry.name;
  }

  drop(name: string): void {
    if (--this.#entries.get(name)!.uses > 0) return;
    this.#entries.delete(name);
    this.#length -= name.length;
  }

  /** The total length of the names in use, were these in use too. */
  lengthWith(names: ReadonlySet<string>): number {
    let length = this.#length;
    for (const name of names) if (!this.#entries.has(name)) length += name.length;
    return length;
  }
}
