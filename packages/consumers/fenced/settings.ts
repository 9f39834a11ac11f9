import { inspect } from "node:util";
import { Fence } from "@fenceline/ack-fencing";
import type { FencingOptions } from "./types.ts";

export type Settings<Message> =
  & Required<Omit<FencingOptions<Message>, "onAck">>
  & Pick<FencingOptions<Message>, "onAck">;

/** Checks a user's options and fills in the defaults. */
export function settingsFrom<Message>(options: FencingOptions<Message>): Settings<Message> {
  const {
    handler,
    fromBeginning = true,
    fence = new Fence(),
    acks = "local",
    partitionConcurrency = 1,
    concurrency = Math.max(64, partitionConcurrency),
    maxOpen = Math.min(Math.max(1_000, 16 * concurrency), 10_000),
    ackTimeoutMs = 60_000,
    drainTimeoutMs = 5_000,
    commitIntervalMs = 1_000,
    onError = console.error,
    onAck,
    ...unknown
  } = options;
  // A silently ignored `autoCommit` or a misspelt `fence` would change what is safe.
  for (const name of Object.keys(unknown)) throw new TypeError(`Unknown option ${inspect(name)}`);
  for (const [name, value] of Object.entries({ handler, onError, onAck: onAck ?? onError })) {
    if (typeof value !== "function") throw invalid(name, "a function", value);
  }
  if (typeof fromBeginning !== "boolean") {
    throw invalid("fromBeginning", "a boolean", fromBeginning);
  }
  if (typeof fence?.acknowledge !== "function") {
    throw invalid("fence", "a Fence or a FenceClient", fence);
  }
  if (acks !== "local" && acks !== "remote") throw invalid("acks", '"local" or "remote"', acks);
  if (acks === "remote" && !options.fence) {
    throw new TypeError('acks: "remote" needs a `fence` that the workers can reach');
  }
  const counts = { partitionConcurrency, concurrency, maxOpen, ackTimeoutMs };
  const waits = { drainTimeoutMs, commitIntervalMs };
  checkIntegers(counts, 1);
  checkIntegers(waits, 0);
  return { handler, fromBeginning, fence, acks, onError, onAck, ...counts, ...waits };
}

/** Checks the options' `topics`. Only kafkajs takes regular expressions. */
export function checkTopics(options: { topics: unknown }, { patterns = false } = {}): void {
  if (typeof options !== "object" || options === null) {
    throw invalid("the last argument", "an object with `topics` and `handler`", options);
  }
  const { topics } = options;
  if (!Array.isArray(topics) || topics.length === 0) {
    throw invalid("topics", "an array of at least one topic", topics);
  }
  for (const topic of topics) {
    if (typeof topic === "string" ? /^[\w.-]+$/.test(topic) : patterns && topic instanceof RegExp) {
      continue;
    }
    throw invalid("each topic", 'a name of letters, digits, ".", "_" and "-"', topic);
  }
}

/** Takes an offset as either client spells it. */
export function parseOffset(offset: number | bigint | string): number {
  const parsed = /^\d+$/.test(String(offset)) ? Number(offset) : NaN;
  if (Number.isSafeInteger(parsed)) return parsed;
  throw new RangeError(`offset must be an integer of at least 0, not ${inspect(offset)}`);
}

function checkIntegers(values: Record<string, number>, least: number): void {
  for (const [name, value] of Object.entries(values)) {
    if (Number.isSafeInteger(value) && value >= least) continue;
    throw new RangeError(`${name} must be an integer of at least ${least}, not ${inspect(value)}`);
  }
}

export function invalid(name: string, expected: string, value: unknown): TypeError {
  return new TypeError(`${name} must be ${expected}, not ${inspect(value, { depth: -1 })}`);
}
