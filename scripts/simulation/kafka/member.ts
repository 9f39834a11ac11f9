import type { Claimant, Delivery, Grant } from "@fenceline/ack-fencing";
import type { FenceClient } from "@fenceline/ack-fencing/client";
import type { Handlers } from "./handlers.ts";
import { operate, type Stage } from "./stage.ts";

const HEARTBEAT_MS = 1000;

/** Once faults cease, members read only enough to show that they can. */
const IDLE_MS = 50_000;

/** One consumer process. It keeps the rules for owners, but acts on whatever it last heard. */
export class Member {
  id: string;
  /** Until then it does nothing, as under SIGSTOP. */
  frozenUntil = 0;
  /** Until then it cannot reach the broker, but reads on: a zombie. */
  cutOffUntil = 0;
  readonly #stage: Stage;
  readonly #handlers: Handlers;
  readonly #fence: FenceClient;
  readonly #readers = new Map<number, AbortController>();
  #generation = -1;
  #state: "running" | "left" | "crashed" = "running";

  constructor(stage: Stage, handlers: Handlers) {
    this.#stage = stage;
    this.#handlers = handlers;
    this.#fence = stage.connect("own");
    this.id = stage.random.hex(8);
    stage.clock.spawn(this.#stayInGroup());
  }

  stop(how: "left" | "crashed"): void {
    this.#state = how;
    this.#keepOnly([]);
    if (how === "left") this.#stage.broker.leave(this.id);
  }

  async #stayInGroup(): Promise<void> {
    const { broker, random, clock } = this.#stage;
    for (await this.#pause(0); this.#state === "running"; await this.#pause(HEARTBEAT_MS)) {
      if (clock.now < this.cutOffUntil || broker.heartbeat(this.id, this.#generation)) continue;
      if (!broker.knows(this.id)) {
        this.#keepOnly([]);
        broker.join(this.id = random.hex(8));
      }
      const { generation, partitions } = broker.sync(this.id);
      // After a missed generation, someone else may have held any of them.
      this.#keepOnly(generation === this.#generation + 1 ? partitions : []);
      this.#generation = generation;
      for (const partition of partitions.filter((partition) => !this.#readers.has(partition))) {
        const reader = new AbortController();
        this.#readers.set(partition, reader);
        const claimant = { memberId: this.id, groupGeneration: generation };
        clock.spawn(this.#read(partition, claimant, reader.signal));
      }
    }
  }

  #keepOnly(partitions: number[]): void {
    for (const [partition, reader] of this.#readers) {
      if (partitions.includes(partition)) continue;
      reader.abort();
      this.#readers.delete(partition);
    }
  }

  async #read(partition: number, claimant: Claimant, revoked: AbortSignal): Promise<void> {
    const stage = this.#stage;
    let grant: Grant | undefined;
    while (!revoked.aborted) {
      grant = await this.#acquire(partition, claimant, revoked);
      if (grant) await this.#consume(grant, claimant, revoked);
      await this.#pause(stage.random.between(1, 500));
    }
    if (grant && this.#state !== "crashed") await operate(stage, this.#fence.release([grant]));
  }

  async #acquire(
    partition: number,
    claimant: Claimant,
    signal: AbortSignal,
  ): Promise<Grant | undefined> {
    const stage = this.#stage;
    const partitions = [{ topic: stage.topic, partitions: [partition] }];
    const claim = this.#fence.claim({ ...claimant, partitions }, { signal });
    const [claimed] = await operate(stage, claim) ?? [];
    if (claimed?.outcome !== "refused") return claimed;

    // Only a heartbeat after the refusal shows that this member is the later owner.
    await this.#pause(stage.random.between(1, 100));
    if (signal.aborted || stage.clock.now < this.cutOffUntil) return undefined;
    if (!stage.broker.heartbeat(claimant.memberId, this.#generation)) return undefined;
    const takeOver = this.#fence.takeOver({ ...claimant, grants: [claimed] }, { signal });
    const [taken] = await operate(stage, takeOver) ?? [];
    if (taken?.outcome !== "granted") return undefined;
    stage.faults.count("refused owner took over");
    return taken;
  }

  /** Reads from the committed offset until the grant ends or the partition is revoked. */
  async #consume(grant: Grant, { memberId }: Claimant, revoked: AbortSignal): Promise<void> {
    const { broker, referee, clock, random, faults, idLength } = this.#stage;
    const { topic, partition, generation } = grant;
    let offset = broker.offsets[partition];
    while (!revoked.aborted) {
      const length = random.between(1, random.chance(0.05) ? 100 : 5);
      const deliveries = Array.from({ length }, () => (
        { topic, partition, generation, messageId: `${offset++}`.padStart(idLength, "0") }
      ));
      if (!await this.#settle(deliveries, revoked)) return;
      referee.passed(deliveries);
      if (clock.now >= this.cutOffUntil) broker.commit(memberId, partition, offset);
      await this.#pause(faults.ceased ? IDLE_MS : random.between(0, 4000));
    }
  }

  /** Opens deliveries, and hands out those still open until none is. False if the grant ends. */
  async #settle(deliveries: Delivery[], signal: AbortSignal): Promise<boolean> {
    const stage = this.#stage;
    let opened;
    while (!opened && !signal.aborted) {
      opened = await operate(stage, this.#fence.deliver(deliveries, { signal }));
    }
    if (!opened?.every(({ outcome }) => outcome === "opened" || outcome === "duplicate")) {
      return false;
    }
    for (let open = deliveries; open.length > 0;) {
      this.#handlers.dispatch(open);
      await this.#pause(stage.random.between(200, 1000));
      if (signal.aborted) return false;
      const [result] = await operate(stage, this.#fence.pending([open[0]], { signal })) ?? [];
      if (!result) continue;
      if (result.outcome !== "held") return false;
      open = open.filter(({ messageId }) => result.messageIds.includes(messageId));
    }
    return true;
  }

  async #pause(ms: number): Promise<void> {
    const { clock } = this.#stage;
    await clock.sleep(ms);
    while (clock.now < this.frozenUntil) await clock.sleep(this.frozenUntil - clock.now);
  }
}
