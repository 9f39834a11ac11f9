// Backpressure, a partition at a time, so that one which is stuck holds up no other.
import type { Ownership } from "./ownership.ts";
import type { Partition } from "./source.ts";
import type { Tenure } from "./tenure.ts";
import type { Turns } from "./turns.ts";

const MAX_BUFFERED_BYTES = 64 << 20;
/** One compressed fetch can exceed the bytes, so it takes this many partitions to stop the rest. */
const MIN_BUFFERED_PARTITIONS = 10;
/** Roughly what a message's objects take, however little it carries. */
const MESSAGE_OVERHEAD_BYTES = 256;
/** How often idle partitions are fetched while another on their broker is full. */
const POLL_MS = 100;

/** What to ask a broker for. */
export interface FetchPlan<Item> {
  /** Those that have room. If there are none, answer the client with an empty response. */
  partitions: Item[];
  /** False if some were left out: they would run dry during a long poll for the rest. */
  mayWait: boolean;
}

/** Trims a client's fetches to the partitions that have room for more. */
export class Fetching<Message> {
  readonly #ownership: Ownership<Message>;
  readonly #turns: Turns;
  readonly #maxOpen: number;
  /** Where each tenure stood at its last fetch. If it has moved, there may be more to come. */
  readonly #fetchedFrom = new WeakMap<Tenure<Message>, number>();

  constructor(ownership: Ownership<Message>, turns: Turns, maxOpen: number) {
    this.#ownership = ownership;
    this.#turns = turns;
    this.#maxOpen = maxOpen;
  }

  /** If some partitions are full, this waits briefly until a fetch is likely to bring something. */
  async plan<Item extends Partition>(wanted: Item[]): Promise<FetchPlan<Item>> {
    const tenures = wanted.flatMap((partition) => this.#ownership.tenureOf(partition) ?? []);
    const worthFetching = (): boolean => {
      const withRoom = tenures.filter(this.#roomTest());
      return (withRoom.length === tenures.length && wanted.length > 0) ||
        withRoom.some((tenure) => tenure.window.nextOffset !== this.#fetchedFrom.get(tenure));
    };
    await this.#turns.until(worthFetching, POLL_MS);

    const hasRoom = this.#roomTest();
    const partitions = wanted.filter((partition) => {
      const tenure = this.#ownership.tenureOf(partition);
      if (!tenure) return true;
      if (!hasRoom(tenure)) return false;
      this.#fetchedFrom.set(tenure, tenure.window.nextOffset);
      return true;
    });
    return { partitions, mayWait: partitions.length === wanted.length };
  }

  /** A partition stops short of as many bytes as are still free, which leaves some for the next. */
  #roomTest(): (tenure: Tenure<Message>) => boolean {
    const sizes = this.#ownership.tenures.map(bytesOf).filter((bytes) => bytes > 0);
    const free = sizes.reduce((left, bytes) => left - bytes, MAX_BUFFERED_BYTES);
    const share = this.#maxOpen / sizes.length;
    const limit = sizes.length < MIN_BUFFERED_PARTITIONS ? Math.max(free, 1) : free;
    return (tenure) => tenure.window.unopenedCount < share && bytesOf(tenure) < limit;
  }
}

function bytesOf<Message>({ window }: Tenure<Message>): number {
  return window.bytes + (window.openCount + window.unopenedCount) * MESSAGE_OVERHEAD_BYTES;
}
