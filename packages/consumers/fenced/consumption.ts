import type { Grant } from "@fenceline/ack-fencing";
import { type Acks, LocalAcks, RemoteAcks } from "./acks.ts";
import { type Clock, systemClock } from "./clock.ts";
import { ConsumeError } from "./consume_error.ts";
import type { Context } from "./context.ts";
import { Deliveries } from "./deliveries.ts";
import { Fetching, type FetchPlan } from "./fetching.ts";
import { Grants } from "./grants.ts";
import { Handlers } from "./handlers.ts";
import { Lane } from "./lane.ts";
import { Offsets, positionsOf } from "./offsets.ts";
import { Ownership } from "./ownership.ts";
import { parseOffset, type Settings } from "./settings.ts";
import {
  type Assignment,
  type Confirmation,
  nameOf,
  type Partition,
  type Position,
  type Source,
} from "./source.ts";
import type { Tenure } from "./tenure.ts";
import { Turns } from "./turns.ts";
import type { FencedConsumer, SeekTarget } from "./types.ts";

/** How long acks may gather while no handler is waiting on the fence. */
const LINGER_MS = 50;
/** How long a last commit or release may hold up a rebalance or a stop. */
const REQUEST_GRACE_MS = 5_000;

/**
 * Fenced consumption for any client. Its adapter reports what the group does and what was fetched;
 * each message is then opened at the fence, handled, acked and, with all before it, committed.
 */
export class Consumption<Message> {
  readonly #source: Source<Message>;
  readonly #context: Context<Message>;
  readonly #turns: Turns;
  readonly #ownership: Ownership<Message>;
  readonly #fenceLane: Lane;
  readonly #grants: Grants<Message>;
  readonly #deliveries: Deliveries<Message>;
  readonly #acks: Acks<Message>;
  readonly #handlers: Handlers<Message>;
  readonly #offsets: Offsets<Message>;
  readonly #fetching: Fetching<Message>;
  #lingerUntil = -Infinity;
  #stopped?: Promise<void>;
  #failure?: { error: unknown };
  #finish!: () => void;

  /** What the user gets. */
  readonly consumer: FencedConsumer = {
    done: new Promise<void>((resolve) => this.#finish = resolve).then(() => {
      if (this.#failure) throw this.#failure.error;
    }),
    grants: () => this.#heldGrants(),
    seek: (target) => this.#seek(target),
    stop: () => this.#stopped ??= this.#stop(),
  };

  constructor(source: Source<Message>, settings: Settings<Message>, clock: Clock = systemClock) {
    const { onError, onAck } = settings;
    const context: Context<Message> = {
      settings,
      clock,
      changed: () => this.#turns.request(),
      report: (error) => this.#callBack(onError, error),
      reportAck: (ack) => onAck && this.#callBack(onAck, ack),
    };
    const ownership = new Ownership(context);
    this.#source = source;
    this.#context = context;
    this.#ownership = ownership;
    this.#fenceLane = new Lane(context, (cause) => {
      context.report(new ConsumeError("fence", "A request to the fence failed", { cause }));
    });
    this.#grants = new Grants(context, ownership);
    this.#deliveries = new Deliveries(context, ownership);
    this.#acks = new (settings.acks === "local" ? LocalAcks : RemoteAcks)(context, ownership);
    this.#handlers = new Handlers(context, ownership, this.#acks);
    this.#offsets = new Offsets(context, ownership, source);
    this.#turns = new Turns(clock, () => this.#turn(), () => this.#handlers.sweep());
    this.#fetching = new Fetching(ownership, this.#turns, settings.maxOpen);
  }

  /** The consumer has started, and found this many partitions in one of its topics. */
  subscribed(topic: string, partitionCount: number): void {
    this.#offsets.partitionsAtStart.set(topic, partitionCount);
  }

  /** The client is about to send JoinGroup, and must wait for this. Rejects if it must not. */
  async joining(memberId: string, rebalance: "eager" | "cooperative"): Promise<void> {
    const ownership = this.#ownership;
    if (memberId !== ownership.membership?.memberId) ownership.expel();
    if (rebalance === "eager" && !ownership.joining) {
      // This is the last moment at which a commit is safe for a partition that we may not get back.
      ownership.halted = true;
      await this.#drain(ownership.tenures);
    }
    await this.handedOver();
    if (ownership.stopping) {
      // Commits fail during a join, and a client that is refused at once may leave in mid-drain.
      await this.delay(Infinity);
      throw new Error("The consumer has stopped, so it does not rejoin its group");
    }
    if (ownership.joining !== "eager") ownership.joining = rebalance;
  }

  /** A SyncGroup has succeeded. */
  assigned(assignment: Assignment): void {
    const revoked = this.#ownership.assign(assignment);
    this.#offsets.lane.hurry();
    if (revoked.length === 0) return;
    void this.#drain(revoked).then(() => {
      for (const tenure of revoked) this.#ownership.end(tenure, "was revoked");
    });
  }

  /** Resolves once the revoked partitions have drained, and may be given to someone else. */
  handedOver(): Promise<void> {
    return this.#turns.until(() => this.#ownership.tenures.every((t) => t.state !== "revoked"));
  }

  /** Resolves once `positions` covers the whole assignment, or that has taken too long. */
  located(): Promise<void> {
    const located = (): boolean => this.#ownership.tenures.every((tenure) => tenure.located);
    return this.#turns.until(located, this.#withinLease(REQUEST_GRACE_MS));
  }

  /** A heartbeat has succeeded. */
  confirmed(heartbeat: Confirmation): void {
    this.#ownership.confirm(heartbeat);
  }

  /** The broker has said that we are no member, or not of the current generation. */
  expelled(): void {
    this.#ownership.expel();
  }

  /** Takes in fetched messages, which must follow on from the last `fetchFrom`. */
  receive(partition: Partition, messages: Iterable<Message>): void {
    const tenure = this.#ownership.tenureOf(partition);
    if (tenure?.state !== "assigned") return;
    const source = this.#source;
    for (const message of messages) {
      tenure.window.append(source.offsetOf(message), message, source.sizeOf(message));
    }
    this.#turns.request();
  }

  /** The client is about to fetch these partitions from one broker, and must wait for this. */
  planFetch<Item extends Partition>(wanted: Item[]): Promise<FetchPlan<Item>> {
    return this.#fetching.plan(wanted);
  }

  /** Where the client should fetch from, for each partition whose start is known. */
  positions(): Position[] {
    return positionsOf(this.#ownership.tenures.filter((tenure) => tenure.located));
  }

  /** A fetch was out of range. Resolves once `positions` are worth another try. */
  outOfRange(): Promise<void> {
    this.#offsets.outOfRange = true;
    return this.#turns.until(() => !this.#offsets.outOfRange, REQUEST_GRACE_MS);
  }

  /** Resolves after a wait, or sooner if the consumer has stopped. */
  delay(ms: number): Promise<void> {
    return this.#turns.until(() => false, ms);
  }

  /** The client has failed, and will try again. */
  report(message: string, cause: unknown): void {
    this.#context.report(new ConsumeError("kafka", message, { cause }));
  }

  /** Stops, and rejects `done` with the first such error. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    void this.consumer.stop();
  }

  #turn(): void {
    this.#ownership.checkLease();
    this.#fenceLane.run(() => this.#callFence());
    this.#offsets.run();
    this.#handlers.resume();
  }

  #callFence(): (Promise<void> | undefined)[] {
    // Grants go first and alone. So an ended grant is released before any late ack under it is sent,
    // and the fence itself refuses that ack.
    const granting = this.#grants.send();
    if (granting) return [granting];
    const now = this.#context.clock.now();
    if (now < this.#lingerUntil && this.#deliveries.stocked) return [];
    this.#lingerUntil = now + LINGER_MS;
    return [this.#acks.send(), this.#deliveries.send()];
  }

  /** Lets work in progress finish and commits it, in time to stay a member. */
  async #drain(tenures: Tenure<Message>[]): Promise<void> {
    this.#fenceLane.hurry();
    this.#offsets.lane.hurry();
    const idle = (): boolean => !tenures.some((tenure) => tenure.busy);
    await this.#turns.until(idle, this.#withinLease(this.#context.settings.drainTimeoutMs));
    const committed = (): boolean => !tenures.some((tenure) => tenure.needsCommit);
    await this.#turns.until(committed, this.#withinLease(REQUEST_GRACE_MS));
  }

  /** Shortens a wait during which the client sends no heartbeat. */
  #withinLease(ms: number): number {
    return Math.min(ms, this.#ownership.lease.remainingMs(this.#context.clock.now()) / 2);
  }

  async #stop(): Promise<void> {
    const ownership = this.#ownership;
    ownership.stopping = true;
    await this.#drain(ownership.tenures);
    const released = (): boolean => ownership.releases.length === 0 && !this.#fenceLane.busy;
    ownership.endAll("was given up on stopping");
    await this.#turns.until(released, REQUEST_GRACE_MS);
    this.#turns.stop();
    await this.#source.close().catch((error) => this.#failure ??= { error });
    this.#finish();
  }

  #heldGrants(): Grant[] {
    this.#ownership.checkLease();
    return this.#ownership.tenures
      .filter(({ grant, located, state }) => grant && located && state === "assigned")
      .map(({ grant }) => ({ ...grant! }));
  }

  #seek(target: SeekTarget): void {
    const offset = parseOffset(target.offset);
    const tenure = this.#ownership.tenureOf(target);
    if (tenure?.state !== "assigned" || !tenure.located) {
      throw new RangeError(`Cannot seek in ${nameOf(target)}, which this consumer does not hold`);
    }
    const next = this.#ownership.move(tenure, offset);
    next.soughtOffset = offset;
    this.#source.fetchFrom(positionsOf([next]));
  }

  #callBack<Event>(callback: (event: Event) => unknown, event: Event): void {
    try {
      const result = callback(event);
      if (result instanceof Promise) result.catch((error) => this.fail(error));
    } catch (error) {
      this.fail(error);
    }
  }
}
