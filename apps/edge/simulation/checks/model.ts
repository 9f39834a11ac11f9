import type {
  Claim,
  Claimant,
  ClaimResult,
  Delivery,
  Grant,
  PartitionStatus,
  TakeOver,
} from "@fenceline/ack-fencing";

/** A request to a group, as the client sent it. `route` is what follows the group in the path. */
export type Call =
  | { route: "claims"; body: Claim }
  | { route: "takeovers"; body: TakeOver }
  | { route: "releases" | "pending"; body: { grants: Grant[] } }
  | { route: "deliveries"; body: { deliveries: Delivery[] } }
  | { route: "acks" | "acks/validate"; body: { acks: Delivery[] } }
  | { route: ""; body: undefined };

interface Tenure extends Grant, Claimant {
  released: boolean;
  replaced: number | undefined;
  messages: Map<string, "open" | "settled">;
}

/**
 * What a group must answer: the documented tables, with no KV, no storage and no code in common
 * with `Fence`. It has no limits either, and a run stays well within them.
 */
export class Model {
  readonly #tenures = new Map<string, Tenure>();

  /** Applies a call, and gives the right reply's results (or, for a status, the reply). */
  apply({ route, body }: Call): unknown {
    switch (route) {
      case "claims":
        return body.partitions.flatMap(({ topic, partitions }) =>
          partitions.map((partition) => this.#claim(body, { topic, partition, generation: NaN }))
        );
      case "takeovers":
        return body.grants.map((grant) => this.#takeOver(body, grant));
      case "releases":
        return this.#each(body.grants, (tenure) => {
          tenure.released = true;
          return { outcome: "released" };
        });
      case "pending":
        return this.#each(body.grants, (tenure) => ({ outcome: "held", messageIds: open(tenure) }));
      case "deliveries":
        return this.#each(body.deliveries, ({ messages }, { messageId }) => {
          if (messages.get(messageId) === "settled") return { outcome: "duplicate" };
          messages.set(messageId, "open");
          return { outcome: "opened" };
        });
      case "acks":
      case "acks/validate":
        return this.#each(body.acks, ({ messages }, { messageId }) => {
          const state = messages.get(messageId);
          if (state !== "open") return { outcome: state ? "duplicate" : "unknown-message" };
          if (route === "acks/validate") return { outcome: "valid" };
          messages.set(messageId, "settled");
          return { outcome: "accepted" };
        });
      case "": {
        const partitions = this.partitions();
        return { open: partitions.reduce((sum, { open }) => sum + open, 0), partitions };
      }
    }
  }

  partitions(): PartitionStatus[] {
    return [...this.#tenures.values()]
      .sort((a, b) => a.topic === b.topic ? a.partition - b.partition : a.topic < b.topic ? -1 : 1)
      .map((tenure) => ({
        topic: tenure.topic,
        partition: tenure.partition,
        generation: tenure.generation,
        memberId: tenure.released ? null : tenure.memberId,
        groupGeneration: tenure.groupGeneration,
        open: open(tenure).length,
      }));
  }

  #claim(who: Claimant, wanted: Grant): ClaimResult {
    const last = this.#tenures.get(partitionKey(wanted));
    if (!last || who.groupGeneration > last.groupGeneration) {
      return this.#grant(who, wanted, last?.generation ?? -1, undefined);
    }
    return answer(wanted, last.generation, holds(who, last));
  }

  #takeOver(who: Claimant, named: Grant): ClaimResult {
    const last = this.#tenures.get(partitionKey(named));
    const latest = last?.generation ?? 0;
    if (named.generation === latest) return this.#grant(who, named, latest, latest);
    return answer(named, latest, last?.replaced === named.generation && holds(who, last));
  }

  #grant(
    { memberId, groupGeneration }: Claimant,
    wanted: Grant,
    last: number,
    replaced: number | undefined,
  ): ClaimResult {
    const generation = Math.max(last + 1, groupGeneration);
    this.#tenures.set(partitionKey(wanted), {
      ...wanted,
      generation,
      memberId,
      groupGeneration,
      released: false,
      replaced,
      messages: new Map(),
    });
    return answer(wanted, generation, true);
  }

  #each<Item extends Grant>(items: Item[], judge: (held: Tenure, item: Item) => object): object[] {
    return items.map((item) => {
      const tenure = this.#tenures.get(partitionKey(item));
      if (!tenure) return { outcome: "unknown-partition" };
      if (item.generation > tenure.generation) return { outcome: "future-generation" };
      if (item.generation < tenure.generation || tenure.released) {
        return { outcome: "stale-generation" };
      }
      return judge(tenure, item);
    });
  }
}

export function partitionKey({ topic, partition }: Omit<Grant, "generation">): string {
  return `${partition}:${topic}`;
}

function holds(who: Claimant, tenure: Tenure): boolean {
  return !tenure.released && tenure.memberId === who.memberId &&
    tenure.groupGeneration === who.groupGeneration;
}

function answer({ topic, partition }: Grant, generation: number, granted: boolean): ClaimResult {
  return { topic, partition, outcome: granted ? "granted" : "refused", generation };
}

function open({ released, messages }: Tenure): string[] {
  return released ? [] : [...messages.keys()].filter((id) => messages.get(id) === "open");
}
