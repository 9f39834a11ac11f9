import type { KeyValueStore, ObjectState } from "../bindings.ts";
import { floorsKey } from "../floors.ts";
import type { Log } from "../log.ts";

/** KV takes one write a second for a key. */
const WRITE_INTERVAL_MS = 1000;
const LONGEST_BACKOFF_MS = 300_000;

/**
 * Copies a group's floors to KV. The object's alarm is the durable note that a copy is owed, and it
 * is always set a full interval ahead, which keeps writes apart even across a restart.
 */
export class FloorPublisher {
  readonly #state: ObjectState;
  readonly #kv: KeyValueStore;
  readonly #log: Log;
  /** Whether a generation has changed since the floors were last read. */
  #owed = false;
  /** Whether the alarm is known to be set or running. */
  #scheduled = false;
  #failures = 0;

  constructor(state: ObjectState, kv: KeyValueStore, log: Log) {
    this.#state = state;
    this.#kv = kv;
    this.#log = log;
  }

  /** Call with no await since the write that changed a generation, so that both commit together. */
  async noteChange(): Promise<void> {
    this.#owed = true;
    if (!this.#scheduled) await this.#schedule();
  }

  /** The alarm's work. A failure sets the alarm again, since Cloudflare retries only six times. */
  async publish(readFloors: () => string): Promise<void> {
    // An object idle for ten seconds is evicted, and its count with it. Starting from none again
    // would hold the backoff near that for the whole outage.
    if (!this.#scheduled) this.#failures = Infinity;
    this.#scheduled = true;
    this.#owed = false;
    try {
      const floors = readFloors();
      // KV must never hear of a generation that the object could yet lose.
      await this.#state.storage.sync();
      await this.#kv.put(floorsKey(this.#state.id), floors);
      this.#failures = 0;
    } catch (error) {
      this.#owed = true;
      this.#failures++;
      this.#log({ event: "kv-write-failed", object: `${this.#state.id}`, error: `${error}` });
    }
    this.#scheduled = false;
    if (this.#owed) await this.#schedule();
  }

  async #schedule(): Promise<void> {
    const delay = Math.min(WRITE_INTERVAL_MS * 2 ** this.#failures, LONGEST_BACKOFF_MS);
    this.#scheduled = true;
    try {
      await this.#state.storage.setAlarm(Date.now() + delay);
    } catch (error) {
      this.#scheduled = false;
      throw error;
    }
  }
}
