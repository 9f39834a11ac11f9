import { findErrorBy, NetworkError } from "@platformatic/kafka";
import type { Consumption } from "../fenced/consumption.ts";
import { EXPULSIONS } from "../fenced/group_errors.ts";

const PASSING_ANSWERS = [
  "COORDINATOR_LOAD_IN_PROGRESS",
  "COORDINATOR_NOT_AVAILABLE",
  "NOT_COORDINATOR",
  "REBALANCE_IN_PROGRESS",
  "ILLEGAL_GENERATION",
  "UNKNOWN_MEMBER_ID",
];

/** Whether the broker answered with one of these error codes, however the client has wrapped it. */
export function isAnswer(error: unknown, codes: readonly string[]): boolean {
  return codes.some((code) => findErrorBy(error as Error, "apiId", code) !== null);
}

/** Whether a join failed for a reason that passes, as while a broker restarts. */
export function isPassing(error: Error): boolean {
  return !!findErrorBy(error, "code", NetworkError.code) || isAnswer(error, PASSING_ANSWERS);
}

/** Passes on the failure of a request to the coordinator, having ended what it says has ended. */
export function heedExpulsion<Message>(error: unknown, consumption: Consumption<Message>): never {
  if (isAnswer(error, EXPULSIONS)) consumption.expelled();
  if (isAnswer(error, ["FENCED_INSTANCE_ID"])) {
    // The client would rejoin, and the two processes would take turns to throw each other out.
    const message = "Another process has joined the group with this consumer's groupInstanceId";
    consumption.fail(new Error(message, { cause: error }));
  }
  throw error;
}
