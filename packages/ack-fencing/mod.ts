/**
 * Decides whose ack counts. When a partition changes hands, the old owner's late ack must not
 * settle the new owner's message, so an ack has to match in both generation and message id.
 *
 * @module
 */
export { checkDeliveries, checkGroup } from "./checks.ts";
export { Fence } from "./fence.ts";
export { isAcknowledged } from "./is_acknowledged.ts";
export { LIMITS } from "./limits.ts";
export type { SnapshotPart } from "./snapshot.ts";
export type * from "./types.ts";
