import { onAbort } from "./abort.ts";
import { FenceRequestError } from "./errors.ts";
import { fits, join, type Piece } from "./pieces.ts";

/** Sends a piece in one request, and gives a result for each of its items. */
export type Send<Item, Answer> = (
  piece: Piece<Item>,
  signal: AbortSignal | undefined,
) => Promise<Answer[]>;

interface Call<Item, Answer> {
  piece: Piece<Item>;
  signal: AbortSignal | undefined;
  resolve(results: Answer[]): void;
  reject(error: unknown): void;
}

/** How long a call waits behind a request in flight, which may be slow or lost. */
const LONGEST_WAIT_MS = 10;

/** Past this, sharing saves little, and requests that overlap keep both ends busy. */
const ENOUGH_ITEMS = 1000;

/**
 * A Worker's request that waits on another request's fetch or timer is cancelled as hung. Calls of
 * one turn always come from one request, so there only they share.
 */
const MAY_SHARE_ACROSS_TURNS = globalThis.navigator?.userAgent !== "Cloudflare-Workers";

/**
 * Lets concurrent calls share a request. When none is in flight, those made in the same turn leave
 * at once, so a lone call never waits. Otherwise they gather until a reply comes.
 */
export class Coalescer<Item, Answer> {
  readonly #send: Send<Item, Answer>;
  #waiting: Call<Item, Answer>[] = [];
  #waitingItems = 0;
  #waitingBytes = 0;
  #inFlight = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(send: Send<Item, Answer>) {
    this.#send = send;
  }

  readonly send: Send<Item, Answer> = (piece, signal) => {
    let unwatch: (() => void) | undefined;
    const results = new Promise<Answer[]>((resolve, reject) => {
      signal?.throwIfAborted();
      if (signal) unwatch = onAbort(signal, () => reject(signal.reason));
      this.#add({ piece, signal, resolve, reject });
    });
    return unwatch ? results.finally(unwatch) : results;
  };

  #add(call: Call<Item, Answer>): void {
    const { items, bytes } = call.piece;
    if (!fits(this.#waitingItems + items.length, this.#waitingBytes + bytes)) this.#flush();
    this.#waiting.push(call);
    this.#waitingItems += items.length;
    this.#waitingBytes += bytes;

    if (this.#waitingItems >= ENOUGH_ITEMS) return this.#flush();
    if (this.#waiting.length > 1) return;
    if (this.#inFlight === 0 || !MAY_SHARE_ACROSS_TURNS) queueMicrotask(() => this.#flush());
    else this.#timer = setTimeout(() => this.#flush(), LONGEST_WAIT_MS);
  }

  #flush(): void {
    const calls = this.#waiting;
    clearTimeout(this.#timer);
    this.#waiting = [];
    this.#waitingItems = this.#waitingBytes = 0;
    if (calls.length === 0) return;
    this.#inFlight++;
    this.#sendTogether(calls).then(() => {
      this.#inFlight--;
      this.#flush();
    });
  }

  /** Settles every call, and never rejects. */
  async #sendTogether(gathered: Call<Item, Answer>[]): Promise<void> {
    const calls = gathered.filter((call) => !call.signal?.aborted);
    if (calls.length === 0) return;
    const abandoned = whenAllAbort(calls.map((call) => call.signal));
    try {
      const results = await this.#send(join(calls.map((call) => call.piece)), abandoned?.signal);
      let end = 0;
      for (const call of calls) call.resolve(results.slice(end, end += call.piece.items.length));
    } catch (error) {
      if (calls.length > 1 && blamesContent(error)) {
        // It changed nothing, so halving finds the call at fault and lets the others through.
        const half = calls.length >> 1;
        await this.#sendTogether(calls.slice(0, half));
        await this.#sendTogether(calls.slice(half));
      } else {
        for (const call of calls) call.reject(error);
      }
    } finally {
      abandoned?.unwatch();
    }
  }
}

/** The client checks items as the Worker does, but a proxy or another version may be stricter. */
function blamesContent(error: unknown): boolean {
  return error instanceof FenceRequestError && !error.inDoubt &&
    (error.status === 400 || error.status === 413);
}

/** A signal for when no caller is left waiting, unless one of them cannot abort. */
function whenAllAbort(
  signals: (AbortSignal | undefined)[],
): { signal: AbortSignal; unwatch(): void } | undefined {
  const live = new Set(signals);
  if (live.has(undefined)) return undefined;
  const controller = new AbortController();
  const watches = [...live].map((signal) =>
    onAbort(signal, () => {
      live.delete(signal);
      if (live.size === 0) controller.abort();
    })
  );
  return { signal: controller.signal, unwatch: () => watches.forEach((unwatch) => unwatch()) };
}
