// What the Worker sends to a group's object. The object journals commands as they arrive, so a
// change to these shapes is a change of the storage format.
import type { Claim, Delivery, Grant, TakeOver } from "@fenceline/ack-fencing";

/** Consecutive deliveries or acks under one grant. */
export type Run = [topic: string, partition: number, generation: number, messageIds: string[]];

/** A method of `Fence`, and its argument. */
export type Command =
  | { method: "claim"; claim: Claim }
  | { method: "takeOver"; takeOver: TakeOver }
  | { method: "release" | "pending"; grants: Grant[] }
  | { method: "deliver" | "validate" | "acknowledge"; runs: Run[] }
  | { method: "status" };

export function toRuns(deliveries: readonly Delivery[]): Run[] {
  const runs: Run[] = [];
  let run: Run | undefined;
  for (const { topic, partition, generation, messageId } of deliveries) {
    if (run && run[1] === partition && run[2] === generation && run[0] === topic) {
      run[3].push(messageId);
    } else {
      runs.push(run = [topic, partition, generation, [messageId]]);
    }
  }
  return runs;
}

export function fromRuns(runs: readonly Run[]): Delivery[] {
  const deliveries: Delivery[] = [];
  for (const [topic, partition, generation, messageIds] of runs) {
    for (const messageId of messageIds) {
      deliveries.push({ topic, partition, generation, messageId });
    }
  }
  return deliveries;
}
