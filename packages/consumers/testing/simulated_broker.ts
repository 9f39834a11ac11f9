// The rules of Kafka's classic group coordinator, with a leader that assigns at random.
import type { Membership, Position } from "../fenced/source.ts";
import type { VirtualTime } from "./virtual_time.ts";

export const SESSION_MS = 2_000;

/** Gives a whole number from 0 up to, but without, `bound`. */
export type Dice = (bound: number) => number;

interface Member {
  heardAt: number;
  /** Set while its JoinGroup waits. */
  join?: { claims: number[]; answer(generation: number): void };
}

export class SimulatedBroker {
  readonly committed: number[] = [];
  rewinds = 0;
  /** By partition, the member that the current generation gave it to. */
  owners: (string | undefined)[] = [];
  readonly #members = new Map<string, Member>();
  #generation = 0;
  #rebalancingSince?: number;

  /** `logs` has each partition's offsets. */
  constructor(readonly time: VirtualTime, readonly dice: Dice, readonly logs: number[][]) {
    this.#expireSessions();
  }

  /** `claims` are the partitions that a cooperative member goes on reading. */
  join(memberId: string, isNew: boolean, claims: number[]): Promise<number> {
    if (isNew) this.#members.set(memberId, { heardAt: this.time.now });
    const member = this.#hear(memberId);
    this.rebalance();
    return new Promise((answer) => {
      member.join = { claims, answer };
      this.#completeJoin();
    });
  }

  sync(membership: Membership): number[] {
    this.heartbeat(membership);
    return this.logs.map((_, i) => i).filter((i) => this.owners[i] === membership.memberId);
  }

  heartbeat(membership: Membership): void {
    this.#check(membership);
    if (this.#rebalancingSince !== undefined) throw new Error("REBALANCE_IN_PROGRESS");
  }

  /** Like Kafka, it does not ask whether the partitions are the member's. */
  commit(membership: Membership, positions: Position[]): void {
    this.#check(membership);
    for (const { partition, offset } of positions) {
      if (offset < this.committed[partition]) this.rewinds++;
      this.committed[partition] = offset;
    }
  }

  leave(memberId: string): void {
    if (!this.#members.delete(memberId)) return;
    this.rebalance();
    this.#completeJoin();
  }

  rebalance(): void {
    this.#rebalancingSince ??= this.time.now;
  }

  #hear(memberId: string): Member {
    const member = this.#members.get(memberId);
    if (!member) throw new Error("UNKNOWN_MEMBER_ID");
    member.heardAt = this.time.now;
    return member;
  }

  #check({ memberId, generation }: Membership): void {
    this.#hear(memberId);
    if (generation !== this.#generation) throw new Error("ILLEGAL_GENERATION");
  }

  #completeJoin(): void {
    const members = [...this.#members];
    if (members.length === 0 || members.some(([, { join }]) => !join)) return;
    this.#generation++;
    this.#rebalancingSince = undefined;
    this.owners = this.logs.map((_, partition) => {
      const claimants = members.filter(([, { join }]) => join!.claims.includes(partition));
      const last = this.owners[partition];
      const stays = last && this.#members.has(last) && this.dice(4) > 0;
      const owner = stays ? last : members[this.dice(members.length)][0];
      return claimants.every(([id]) => id === owner) ? owner : undefined;
    });
    for (const [, member] of members) {
      member.join!.answer(this.#generation);
      member.join = undefined;
      member.heardAt = this.time.now;
    }
  }

  #expireSessions(): void {
    for (const [id, { heardAt, join }] of this.#members) {
      const since = Math.min(heardAt, this.#rebalancingSince ?? Infinity);
      if (!join && this.time.now > since + SESSION_MS) this.leave(id);
    }
    this.time.at(this.time.now + 50, () => this.#expireSessions());
  }
}
