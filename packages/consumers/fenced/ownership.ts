import type { Grant } from "@fenceline/ack-fencing";
import { ConsumeError } from "./consume_error.ts";
import type { Context } from "./context.ts";
import { Lease } from "./lease.ts";
import {
  type Assignment,
  type Confirmation,
  keyOf,
  type Membership,
  nameOf,
  type Partition,
} from "./source.ts";
import { Tenure } from "./tenure.ts";

/** Which partitions are ours, and how sure we are of that. It does no I/O. */
export class Ownership<Message> {
  readonly #context: Context<Message>;
  readonly #tenures = new Map<string, Tenure<Message>>();
  readonly #refetches = new Map<string, number>();
  #lapsed = true;
  readonly lease = new Lease();
  /** As of the last SyncGroup. Every tenure that is still assigned was assigned by it. */
  membership?: Membership;
  /** Grants that have ended here, which the fence has yet to hear of. */
  readonly releases: Grant[] = [];
  /** A JoinGroup is out. If `eager`, any of our partitions may by now be someone else's. */
  joining?: "eager" | "cooperative";
  /** No handler starts, because an eager rebalance has begun. */
  halted = false;
  /** No handler starts ever again. */
  stopping = false;

  constructor(context: Context<Message>) {
    this.#context = context;
  }

  get tenures(): Tenure<Message>[] {
    return [...this.#tenures.values()];
  }

  tenureOf(partition: Partition): Tenure<Message> | undefined {
    return this.#tenures.get(keyOf(partition));
  }

  /** Whether new work may start on a partition. */
  isActive(tenure: Tenure<Message>): boolean {
    return tenure.state === "assigned" && !this.halted && !this.stopping;
  }

  /** Takes in a SyncGroup, and gives the tenures that it revokes but that are safe to drain. */
  assign(assignment: Assignment): Tenure<Message>[] {
    const { memberId, generation } = assignment;
    const last = this.membership;
    const followsLast = assignment.followsLast ?? (last && generation === last.generation + 1);
    if (!followsLast || memberId !== last?.memberId) this.endAll("was reassigned");

    const assigned = new Map<string, Partition>();
    for (const { topic, partitions } of assignment.partitions) {
      for (const partition of partitions) {
        assigned.set(keyOf({ topic, partition }), { topic, partition });
      }
    }
    const revoked = this.tenures.filter((t) => t.state === "assigned" && !assigned.has(keyOf(t)));
    for (const tenure of revoked) {
      // An eager rebalance has already given it to its next owner.
      if (this.joining === "eager") this.end(tenure, "was revoked");
      else tenure.state = "revoked";
    }
    for (const [key, partition] of assigned) {
      const tenure = this.#tenures.get(key);
      if (tenure?.state === "revoked") this.end(tenure, "was revoked");
      if (!this.#tenures.has(key)) this.#begin(partition);
    }

    this.membership = { memberId, generation };
    this.joining = undefined;
    this.halted = false;
    this.lease.durationMs = assignment.leaseMs;
    this.confirm(assignment);
    return revoked.filter((tenure) => !tenure.ended);
  }

  confirm({ memberId, generation, sentAt }: Confirmation): void {
    if (memberId !== this.membership?.memberId || generation !== this.membership.generation) return;
    this.lease.renew(sentAt);
    if (this.lease.remainingMs(this.#context.clock.now()) > 0) this.#lapsed = false;
    this.#context.changed();
  }

  /**
   * Whether we are sure to be a member. If not, a successor may be reading, whom the fence need not
   * have heard of, so every grant ends. Call it right before each ack and each commit.
   */
  checkLease(now: number = this.#context.clock.now()): boolean {
    if (this.#lapsed) return false;
    if (this.lease.remainingMs(now) > 0) return true;
    this.#lapsed = true;
    const tenures = this.tenures;
    for (const tenure of tenures) this.#restart(tenure, "outlived its lease");
    // A slow eager rebalance is ordinary, and we drained before it.
    if (tenures.length > 0 && this.joining !== "eager") {
      const message = `No heartbeat succeeded for ${this.lease.durationMs} ms: released everything`;
      this.#context.report(new ConsumeError("lost", message));
    }
    return false;
  }

  /** The broker no longer counts us a member. */
  expel(): void {
    const held = this.#tenures.size;
    this.endAll("was lost");
    this.membership = undefined;
    this.#lapsed = true;
    if (held === 0 || this.stopping) return;
    this.#context.report(new ConsumeError("lost", "Dropped from the group: released everything"));
  }

  /** The fence does not honour a grant of ours, though Kafka may still assign us the partition. */
  lose(tenure: Tenure<Message>, outcome: string): void {
    if (tenure.ended) return;
    this.#restart(tenure, "was taken over");
    const message = `The fence answered ${outcome} for ${nameOf(tenure)}: released it`;
    this.#context.report(new ConsumeError("lost", message));
  }

  /** Goes on from another offset, under a new generation that voids the open deliveries. */
  move(tenure: Tenure<Message>, offset: number): Tenure<Message> {
    const { grant, inherited, rival, doubtedAt, committedOffset, attemptedOffset } = tenure;
    tenure.grant = tenure.inherited = undefined;
    this.end(tenure, "was moved by a seek");
    const next = this.#begin(tenure);
    // Taking over our own grant needs no heartbeat: it fails if anyone has claimed since.
    next.rival = grant ?? rival;
    next.inherited = grant ?? inherited;
    next.doubtedAt = doubtedAt;
    next.attemptedOffset = attemptedOffset;
    next.locate(offset, committedOffset);
    return next;
  }

  end(tenure: Tenure<Message>, reason: string): void {
    if (tenure.ended) return;
    this.#tenures.delete(keyOf(tenure));
    const grant = tenure.grant ?? tenure.inherited;
    if (grant) this.releases.push(grant);
    tenure.end(`${nameOf(tenure)} ${reason}`);
    this.#context.changed();
  }

  endAll(reason: string): void {
    for (const tenure of this.tenures) this.end(tenure, reason);
  }

  #begin(partition: Partition): Tenure<Message> {
    const key = keyOf(partition);
    const refetches = this.#refetches.get(key) ?? 0;
    this.#refetches.set(key, refetches + 1);
    const tenure = new Tenure<Message>(partition, refetches);
    this.#tenures.set(key, tenure);
    return tenure;
  }

  /** Starts again from the committed offset, once the broker has confirmed that we still belong. */
  #restart(tenure: Tenure<Message>, reason: string): void {
    const assigned = tenure.state === "assigned";
    this.end(tenure, reason);
    if (assigned) this.#begin(tenure).doubtedAt = this.#context.clock.now();
  }
}
