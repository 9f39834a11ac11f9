import { ConsumeError } from "./consume_error.ts";
import type { Context } from "./context.ts";
import { Lane } from "./lane.ts";
import type { Ownership } from "./ownership.ts";
import { keyOf, nameOf, NO_OFFSET, type Position, type Source, topicPartitions } from "./source.ts";
import type { Tenure } from "./tenure.ts";

/**
 * Finds where each tenure starts, and commits how far it has got. One lane does both, so a tenure
 * never reads the committed offset while its predecessor's commit is on its way.
 */
export class Offsets<Message> {
  readonly #context: Context<Message>;
  readonly #ownership: Ownership<Message>;
  readonly #source: Source<Message>;
  readonly lane: Lane;
  /** By topic. All that is in a later partition was written since, so none of it may be skipped. */
  readonly partitionsAtStart = new Map<string, number>();
  #commitAt = -Infinity;
  /** The broker has refused a fetch, because its offset is not in the log. */
  outOfRange = false;

  constructor(context: Context<Message>, ownership: Ownership<Message>, source: Source<Message>) {
    this.#context = context;
    this.#ownership = ownership;
    this.#source = source;
    this.lane = new Lane(context, (cause) => {
      if (source.isRebalancing(cause)) return;
      context.report(new ConsumeError("kafka", "Could not read or commit offsets", { cause }));
    });
  }

  run(): void {
    this.lane.run(() => {
      const ownership = this.#ownership;
      // The broker would refuse a commit in the middle of a join.
      if (!ownership.checkLease() || ownership.joining) return [];
      const unlocated = ownership.tenures.filter((t) => !t.located && t.state === "assigned");
      const uncommitted = ownership.tenures.filter((tenure) => tenure.needsCommit);
      return [
        unlocated.length > 0 ? this.#locate(unlocated) : undefined,
        uncommitted.some((tenure) => this.#isDue(tenure)) ? this.#commit(uncommitted) : undefined,
        this.outOfRange ? this.#returnToLog() : undefined,
      ];
    });
  }

  /** A first offset cannot wait: a successor that found none would start at a later end of the log. */
  #isDue(tenure: Tenure<Message>): boolean {
    return tenure.committedOffset === NO_OFFSET || !this.#ownership.isActive(tenure) ||
      this.#context.clock.now() >= this.#commitAt;
  }

  async #commit(tenures: Tenure<Message>[]): Promise<void> {
    this.#commitAt = this.#context.clock.now() + this.#context.settings.commitIntervalMs;
    const positions = tenures.map((tenure) => {
      const offset = tenure.attemptedOffset = tenure.window.settledOffset;
      return { topic: tenure.topic, partition: tenure.partition, offset };
    });
    await this.#source.commit(this.#ownership.membership!, positions);
    for (const tenure of tenures) tenure.committedOffset = tenure.attemptedOffset;
  }

  async #locate(tenures: Tenure<Message>[]): Promise<void> {
    const committed = lookUp(await this.#source.committedOffsets(topicPartitions(tenures)));
    const fresh = tenures.filter((tenure) => committed(tenure) < 0);
    const readsAll = new Set(fresh.filter((tenure) => this.#readsAll(tenure)));
    const start = await this.#logOffsets([...readsAll], "start");
    const end = await this.#logOffsets(fresh.filter((tenure) => !readsAll.has(tenure)), "end");
    const located = tenures.filter((tenure) => !tenure.ended);
    for (const tenure of located) {
      const first = readsAll.has(tenure) ? start : end;
      if (committed(tenure) < 0) tenure.locate(first(tenure), NO_OFFSET);
      else tenure.locate(committed(tenure), committed(tenure));
    }
    if (located.length > 0) this.#source.fetchFrom(positionsOf(located));
  }

  #readsAll({ topic, partition }: Tenure<Message>): boolean {
    return this.#context.settings.fromBeginning ||
      partition >= (this.partitionsAtStart.get(topic) ?? Infinity);
  }

  /** Goes on from the oldest message left, where a client would jump to the end and skip the rest. */
  async #returnToLog(): Promise<void> {
    const tenures = this.#ownership.tenures.filter((t) => t.located && t.state === "assigned");
    // Taken first, as messages fetched during the look-up may lie past the end that it finds.
    const wanted = lookUp(positionsOf(tenures));
    const start = await this.#logOffsets(tenures, "start");
    const end = await this.#logOffsets(tenures, "end");
    for (const tenure of tenures) {
      if (tenure.state !== "assigned") continue;
      let next = tenure;
      if (tenure.window.nextOffset < start(tenure)) tenure.window.nextOffset = start(tenure);
      else if (wanted(tenure) > end(tenure)) {
        // A seek past the end asks to skip all there is. Otherwise the log has shrunk under us.
        const overshot = wanted(tenure) === tenure.soughtOffset;
        const edge = this.#context.settings.fromBeginning && !overshot ? start : end;
        next = this.#ownership.move(tenure, edge(tenure));
        // The one rewind: a committed offset past the end would hide the messages that come next.
        next.committedOffset = next.attemptedOffset = NO_OFFSET;
      } else continue;
      this.#source.fetchFrom(positionsOf([next]));
      const message = `Offset ${wanted(tenure)} of ${nameOf(tenure)} is not in the log: ` +
        `going on from ${next.window.nextOffset}`;
      this.#context.report(new ConsumeError("kafka", message));
    }
    this.outOfRange = false;
  }

  async #logOffsets(tenures: Tenure<Message>[], edge: "start" | "end"): Promise<OffsetOf> {
    if (tenures.length === 0) return lookUp([]);
    return lookUp(await this.#source.logOffsets(topicPartitions(tenures), edge));
  }
}

/** Where the client should fetch from for each of these tenures. */
export function positionsOf<Message>(tenures: Tenure<Message>[]): Position[] {
  return tenures.map(({ topic, partition, window }) => (
    { topic, partition, offset: window.nextOffset }
  ));
}

type OffsetOf = (partition: Pick<Position, "topic" | "partition">) => number;

function lookUp(positions: Position[]): OffsetOf {
  const offsets = new Map(positions.map((position) => [keyOf(position), position.offset]));
  return (partition) => {
    const offset = offsets.get(keyOf(partition));
    if (Number.isInteger(offset)) return offset!;
    throw new Error(`The broker gave no offset for ${nameOf(partition)}`);
  };
}
