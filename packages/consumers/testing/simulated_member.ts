// A Kafka client and its fenced consumer, on a network that delays and loses what it carries.
import type { Fencer, TopicPartitions } from "@fenceline/ack-fencing";
import { Consumption } from "../fenced/consumption.ts";
import { EXPULSIONS, REBALANCE_ERRORS } from "../fenced/group_errors.ts";
import { settingsFrom } from "../fenced/settings.ts";
import { type Membership, NO_OFFSET, type Position, type Source } from "../fenced/source.ts";
import type { FencingOptions } from "../fenced/types.ts";
import { positions } from "./rig.ts";
import { SESSION_MS, type SimulatedBroker } from "./simulated_broker.ts";
import { ProcessClock } from "./virtual_time.ts";

export interface World {
  broker: SimulatedBroker;
  rebalance: "eager" | "cooperative";
  /** Whether the network should lose this request or reply. */
  loses(): boolean;
}

export class SimulatedMember implements Source<number> {
  readonly clock: ProcessClock;
  readonly consumption: Consumption<number>;
  readonly #world: World;
  readonly #name: string;
  readonly #fetching = new Map<number, number>();
  #joins = 0;
  #closed = false;
  memberId = "";

  constructor(
    world: World,
    name: string,
    optionsOf: (member: SimulatedMember) => FencingOptions<number> & { fence: Fencer },
  ) {
    this.#world = world;
    this.#name = name;
    this.clock = new ProcessClock(world.broker.time);
    this.consumption = new Consumption(this, settingsFrom(optionsOf(this)), this.clock);
    void this.#stayInGroup();
    void this.#fetch();
  }

  /** The request travels even if this process freezes; the reply waits for it to wake. */
  async request<T>(serve: () => T | Promise<T>): Promise<T> {
    const { broker: { time, dice }, loses } = this.#world;
    await new Promise<void>((arrive) => time.at(time.now + 10 * dice(4), arrive));
    try {
      if (loses()) throw new Error("request lost");
      const reply = await serve();
      if (loses()) throw new Error("reply lost");
      return reply;
    } finally {
      await this.clock.sleep(10 * dice(4));
    }
  }

  offsetOf(message: number): number {
    return message;
  }

  sizeOf(): number {
    return 1;
  }

  committedOffsets(topics: TopicPartitions[]): Promise<Position[]> {
    const { committed } = this.#world.broker;
    return this.request(() => positions(topics, (partition) => committed[partition] ?? NO_OFFSET));
  }

  logOffsets(topics: TopicPartitions[]): Promise<Position[]> {
    return this.request(() => positions(topics, () => 0));
  }

  commit(membership: Membership, positions: Position[]): Promise<void> {
    return this.request(() => this.#world.broker.commit(membership, positions));
  }

  isRebalancing(error: unknown): boolean {
    return REBALANCE_ERRORS.includes((error as Error).message);
  }

  fetchFrom(positions: Position[]): void {
    for (const { partition, offset } of positions) this.#fetching.set(partition, offset);
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.request(() => this.#world.broker.leave(this.memberId)).catch(() => {});
  }

  /** It never stops fetching a partition, and repeats itself: the core must drop the excess. */
  async #fetch(): Promise<void> {
    const { logs, dice } = this.#world.broker;
    while (!this.#closed) {
      await this.clock.sleep(100);
      const wanted = [...this.#fetching.keys()].map((partition) => ({ topic: "t", partition }));
      for (const { partition } of (await this.consumption.planFetch(wanted)).partitions) {
        const from = this.#fetching.get(partition)!;
        const offsets = logs[partition].filter((offset) => offset >= from).slice(0, dice(5));
        this.consumption.receive({ topic: "t", partition }, offsets);
        if (offsets.length > 0 && dice(4) > 0) this.#fetching.set(partition, offsets.at(-1)! + 1);
      }
    }
  }

  async #stayInGroup(): Promise<void> {
    const { broker, rebalance } = this.#world;
    let claims: number[] = [];
    while (!this.#closed) {
      try {
        await this.consumption.joining(this.memberId, rebalance);
        const isNew = this.memberId === "";
        const memberId = this.memberId ||= `${this.#name}-${this.#joins++}`;
        const generation = await this.request(() => broker.join(memberId, isNew, claims));
        const sentAt = this.clock.now();
        const partitions = await this.request(() => broker.sync({ memberId, generation }));
        const assignment = { partitions: [{ topic: "t", partitions }], leaseMs: SESSION_MS };
        this.consumption.assigned({ memberId, generation, sentAt, ...assignment });
        const handsOver = claims.some((partition) => !partitions.includes(partition));
        if (rebalance === "cooperative") claims = partitions;
        if (!handsOver) await this.#heartbeat({ memberId, generation });
      } catch (error) {
        const { message } = error as Error;
        if (message === "UNKNOWN_MEMBER_ID") this.memberId = "";
        if (EXPULSIONS.includes(message)) {
          claims = [];
          this.consumption.expelled();
        }
        await this.clock.sleep(10);
      }
    }
  }

  async #heartbeat(membership: Membership): Promise<void> {
    while (!this.#closed) {
      await this.clock.sleep(200);
      const sentAt = this.clock.now();
      try {
        await this.request(() => this.#world.broker.heartbeat(membership));
        this.consumption.confirmed({ ...membership, sentAt });
      } catch (error) {
        if (this.isRebalancing(error)) throw error;
      }
    }
  }
}
