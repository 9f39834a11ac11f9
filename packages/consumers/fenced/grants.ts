import type { ClaimResult, Grant } from "@fenceline/ack-fencing";
import type { Context } from "./context.ts";
import type { Ownership } from "./ownership.ts";
import { keyOf, topicPartitions } from "./source.ts";
import type { Tenure } from "./tenure.ts";

/** Gets each tenure its grant from the fence, and gives back those that have ended. */
export class Grants<Message> {
  readonly #context: Context<Message>;
  readonly #ownership: Ownership<Message>;

  constructor(context: Context<Message>, ownership: Ownership<Message>) {
    this.#context = context;
    this.#ownership = ownership;
  }

  /** Starts the next request, if one is due. Releases come first. */
  send(): Promise<void> | undefined {
    const ownership = this.#ownership;
    const member = ownership.checkLease();
    if (ownership.releases.length > 0) return this.#release();
    if (!member) return;
    const due = ownership.tenures.filter((tenure) =>
      !tenure.grant && ownership.isActive(tenure) &&
      ownership.lease.confirmedAfter(tenure.doubtedAt)
    );
    const contested = due.filter((tenure) => tenure.rival);
    if (contested.length > 0) return this.#ask(contested, contested.map(({ rival }) => rival!));
    if (due.length > 0) return this.#ask(due);
  }

  async #release(): Promise<void> {
    const { releases } = this.#ownership;
    const grants = [...releases];
    // Any outcome will do: a grant that the fence does not release has ended already.
    await this.#context.settings.fence.release(grants);
    releases.splice(0, grants.length);
  }

  async #ask(tenures: Tenure<Message>[], rivals?: Grant[]): Promise<void> {
    const { fence } = this.#context.settings;
    // This is the SyncGroup's generation. The client's own has moved on by JoinGroup, when a claim
    // that carried it could outrank the partition's real owner.
    const { memberId, generation: groupGeneration } = this.#ownership.membership!;
    const results = rivals
      ? await fence.takeOver({ memberId, groupGeneration, grants: rivals })
      : await fence.claim({ memberId, groupGeneration, partitions: topicPartitions(tenures) });
    const asked = new Map(tenures.map((tenure) => [keyOf(tenure), tenure]));
    for (const result of results) this.#apply(asked.get(keyOf(result))!, result);
  }

  #apply(tenure: Tenure<Message>, { outcome, topic, partition, generation }: ClaimResult): void {
    const grant = { topic, partition, generation };
    if (outcome === "refused") {
      // A heartbeat sent from now on shows that we owned the partition after that grant was made.
      tenure.rival = grant;
      tenure.doubtedAt = this.#context.clock.now();
    } else if (tenure.ended) this.#ownership.releases.push(grant);
    else tenure.grant = grant;
  }
}
