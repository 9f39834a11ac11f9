// Kafka's error codes, by the names that both clients give them.

/** In answer to a heartbeat, these mean that our partitions may already be someone else's. */
export const EXPULSIONS: readonly string[] = [
  "UNKNOWN_MEMBER_ID",
  "ILLEGAL_GENERATION",
  "FENCED_INSTANCE_ID",
  "FENCED_MEMBER_EPOCH",
];

/** In answer to a commit, these mean that the group has moved on, as a heartbeat will soon show. */
export const REBALANCE_ERRORS: readonly string[] = [
  ...EXPULSIONS,
  "REBALANCE_IN_PROGRESS",
  "STALE_MEMBER_EPOCH",
];
