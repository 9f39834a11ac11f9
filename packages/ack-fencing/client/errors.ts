import type { ClaimResult, PendingResult, Result } from "../types.ts";

/** What is known about a failed call. */
export interface FenceErrorDetails {
  /** Whether the call may have taken effect all the same. */
  inDoubt: boolean;
  /** The HTTP status of the last reply, if there was one. */
  status?: number;
}

/** A call that got no results. A refusal, such as `stale-generation`, is a result, not an error. */
export class FenceError extends Error {
  /** The name of the error's class. */
  override name = "FenceError";
  /** Whether the call may have taken effect all the same. If false, it changed nothing. */
  readonly inDoubt: boolean;
  /** The HTTP status of the last reply, if there was one. */
  readonly status: number | undefined;

  /** Makes the error from its message and what is known. */
  constructor(message: string, { inDoubt, status }: FenceErrorDetails) {
    super(message);
    this.inDoubt = inDoubt;
    this.status = status;
  }
}

/** The token is malformed, expired, signed with another secret, or not for this group or call. */
export class FenceAuthError extends FenceError {
  /** The name of the error's class. */
  override name = "FenceAuthError";
}

/** The server turned the request down, and would again: a wrong `url`, or a group at its limit. */
export class FenceRequestError extends FenceError {
  /** The name of the error's class. */
  override name = "FenceRequestError";
}

/** The fence could not be reached, or failed, on every try. A later call may succeed. */
export class FenceUnavailableError extends FenceError {
  /** The name of the error's class. */
  override name = "FenceUnavailableError";
}

/** The fence was unavailable, and the last try ran out of time. */
export class FenceTimeoutError extends FenceUnavailableError {
  /** The name of the error's class. */
  override name = "FenceTimeoutError";
}

/** Something answered with success, but not with a fence's answer to this request. */
export class FenceReplyError extends FenceError {
  /** The name of the error's class. */
  override name = "FenceReplyError";
}

/** A batch that took several requests was answered only in part. `cause` says what stopped it. */
export class FencePartialError extends FenceError {
  /** The name of the error's class. */
  override name = "FencePartialError";
  /** The results of the batch's first items. They stand: send only the rest again. */
  readonly results: (Result | ClaimResult | PendingResult)[];

  /** Makes the error from the results so far and the failure that followed them. */
  constructor(results: (Result | ClaimResult | PendingResult)[], cause: unknown) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    super(`only the first ${results.length} items were answered: ${reason}`, {
      inDoubt: true,
      status: cause instanceof FenceError ? cause.status : undefined,
    });
    this.results = results;
    this.cause = cause;
  }
}
