import type {
  Claim,
  Claimant,
  ClaimResult,
  Delivery,
  Grant,
  PartitionStatus,
  PendingResult,
  TakeOver,
} from "@fenceline/ack-fencing";
import { NaiveFence } from "../../../packages/ack-fencing/testing/naive_fence.ts";

/** A request to a group, as the client sent it. `route` is what follows the group in the path. */
export type Call =
  | { route: "claims"; body: Claim }
  | { route: "takeovers"; body: TakeOver }
  | { route: "releases" | "pending"; body: { grants: Grant[] } }
  | { route: "deliveries"; body: { deliveries: Delivery[] } }
  | { route: "acks" | "acks/validate"; body: { acks: Delivery[] } }
  | { route: ""; body: undefined };

/**
 * What a group must answer: the rules alone, with no KV, no storage and no code in common with
 * `Fence`. It has no limits either, and a run stays well within them.
 */
export class Model {
  readonly #fence = new NaiveFence();
  readonly #latestGrants = new Map<string, Grant & Claimant>();

  /** Applies a call, and gives the right reply's results (or, for a status, the reply). */
  apply({ route, body }: Call): unknown {
    switch (route) {
      case "claims":
        return this.#noteGrants(body, this.#fence.claim(body));
      case "takeovers":
        return this.#noteGrants(body, this.#fence.takeOver(body));
      case "releases":
        return this.#fence.release(body.grants);
      case "pending":
        return this.#fence.pending(body.grants);
      case "deliveries":
        return this.#fence.deliver(body.deliveries);
      case "acks/validate":
        return this.#fence.validate(body.acks);
      case "acks":
        return this.#fence.acknowledge(body.acks);
      case "": {
        const partitions = this.partitions();
        return { open: partitions.reduce((sum, { open }) => sum + open, 0), partitions };
      }
    }
  }

  /** A simulated group reads one topic, so the number alone gives the order. */
  partitions(): PartitionStatus[] {
    const grants = [...this.#latestGrants.values()].sort((a, b) => a.partition - b.partition);
    return (this.#fence.pending(grants) as PendingResult[]).map((result, index) =>
      result.outcome === "held"
        ? { ...grants[index], open: result.messageIds.length }
        : { ...grants[index], memberId: null, open: 0 }
    );
  }

  #noteGrants({ memberId, groupGeneration }: Claimant, results: ClaimResult[]): ClaimResult[] {
    for (const { outcome, ...grant } of results) {
      if (outcome === "refused") continue;
      this.#latestGrants.set(partitionKey(grant), { ...grant, memberId, groupGeneration });
    }
    return results;
  }
}

export function partitionKey({ topic, partition }: Omit<Grant, "generation">): string {
  return `${partition}:${topic}`;
}
