import type { Delivery } from "./types.ts";

/**
 * What went wrong:
 * - `handler`: it threw.
 * - `ack-timeout`: a handler has not returned, or a remote worker has not acked, in time.
 * - `fence`: it could not be reached, refused the token, or has too many open deliveries.
 * - `kafka`: a fetch, commit, look-up or rejoin failed, or an offset is not in the log.
 * - `lost`: a partition was given up without a drain.
 */
export type ConsumeErrorKind = "handler" | "ack-timeout" | "fence" | "kafka" | "lost";

/** What a failure concerned. */
export interface ConsumeErrorDetails {
  /** What was thrown. */
  cause?: unknown;
  /** The delivery, if the failure concerns one message. */
  delivery?: Delivery;
  /** Which attempt at that delivery failed, from 1. */
  attempt?: number;
}

/** A failure that the consumer recovers from without skipping a message. */
export class ConsumeError extends Error {
  /** The name of this class. */
  override readonly name = "ConsumeError";
  /** What went wrong. */
  readonly kind: ConsumeErrorKind;
  /** The delivery, if the failure concerns one message. */
  readonly delivery?: Delivery;
  /** Which attempt at that delivery failed, from 1. */
  readonly attempt?: number;

  /** Describes a failure. The cause's own message is appended to `message`. */
  constructor(kind: ConsumeErrorKind, message: string, details: ConsumeErrorDetails = {}) {
    super(
      details.cause instanceof Error ? `${message}: ${details.cause.message}` : message,
      details,
    );
    this.kind = kind;
    this.delivery = details.delivery;
    this.attempt = details.attempt;
  }
}
