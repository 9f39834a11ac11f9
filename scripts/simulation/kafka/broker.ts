import type { World } from "../world.ts";

const SESSION_TIMEOUT_MS = 6000;

/** What a member learns from a SyncGroup. */
export interface Sync {
  generation: number;
  partitions: number[];
}

/** A Kafka group coordinator, for one group on one topic. It knows nothing of the fence. */
export class Broker {
  /** Each partition's rightful owner. */
  readonly owners: (string | undefined)[];
  readonly offsets: number[];
  readonly #world: World;
  /** When each member was last heard from. */
  readonly #members = new Map<string, number>();
  #generation = 0;

  constructor(world: World, partitions: number) {
    this.#world = world;
    this.owners = Array(partitions).fill(undefined);
    this.offsets = Array(partitions).fill(0);
  }

  knows(memberId: string): boolean {
    return this.#members.has(memberId);
  }

  join(memberId: string): void {
    this.#members.set(memberId, this.#world.clock.now);
    this.#rebalance();
  }

  leave(memberId: string): void {
    if (this.#members.delete(memberId)) this.#rebalance();
  }

  sync(memberId: string): Sync {
    const partitions = [...this.owners.keys()].filter((p) => this.owners[p] === memberId);
    return { generation: this.#generation, partitions };
  }

  /** Succeeds only for a member of the current generation. */
  heartbeat(memberId: string, generation: number): boolean {
    if (!this.knows(memberId)) return false;
    this.#members.set(memberId, this.#world.clock.now);
    return generation === this.#generation;
  }

  commit(memberId: string, partition: number, offset: number): void {
    if (this.owners[partition] === memberId) this.offsets[partition] = offset;
  }

  expireSessions(): void {
    for (const [memberId, heardAt] of this.#members) {
      if (this.#world.clock.now - heardAt > SESSION_TIMEOUT_MS) this.leave(memberId);
    }
  }

  /** A static member's new process gets a new id and the old one's partitions, with no rebalance. */
  replace(oldId: string, newId: string): void {
    if (!this.#members.delete(oldId)) return;
    this.#members.set(newId, this.#world.clock.now);
    for (const partition of this.sync(oldId).partitions) this.owners[partition] = newId;
  }

  /** The group is deleted: generations count from 1 again, and the same offsets come round again. */
  startAgain(): void {
    this.#members.clear();
    this.#generation = 0;
    this.owners.fill(undefined);
    this.offsets.fill(0);
  }

  /** Sticky: a member keeps its partitions, up to its share. */
  #rebalance(): void {
    this.#generation++;
    const share = Math.ceil(this.owners.length / this.#members.size);
    const loads = new Map([...this.#members.keys()].map((memberId) => [memberId, 0]));
    const give = (partition: number, memberId: string | undefined): void => {
      this.owners[partition] = memberId;
      if (memberId) loads.set(memberId, loads.get(memberId)! + 1);
    };
    this.owners.forEach((owner, partition) => {
      give(partition, (loads.get(owner!) ?? share) < share ? owner : undefined);
    });
    this.owners.forEach((owner, partition) => {
      if (!owner) give(partition, [...loads].sort((a, b) => a[1] - b[1])[0]?.[0]);
    });
  }
}
