// What the benchmark says to a driver. Every contender runs in a process of its own, so that a call
// can be cut off, and is given the same JoinGroup bytes to turn into its own structures.
import type { Topic } from "@fenceline/assignors";

/** One line of JSON. Each is answered with another, which is null unless said here. */
export type Request =
  /** Prepares a job from the `Input` at `path`. If `encoded`, decoding and encoding are part of it. */
  | { command: "load"; path: string; strategy: string; encoded: boolean }
  /** Runs the job `calls` times. Answered with the milliseconds that each took. */
  | { command: "time"; calls: number }
  /** Writes the last call's `Output` to `path`. */
  | { command: "save"; path: string }
  /** Runs the job once. Answered with the bytes that the heap grew by. JavaScript only. */
  | { command: "weigh" };

export interface Input {
  topics: readonly Topic[];
  /** `metadata` is a subscription, in base64. */
  members: { id: string; instanceId?: string; metadata: string }[];
}

/** Each member's assignment, in base64. */
export type Output = Record<string, string>;
