import { Buffer } from "node:buffer";
import { assertEquals, assertThrows } from "@std/assert";
import {
  decodeAssignment,
  decodeSubscription,
  encodeAssignment,
  encodeSubscription,
  type MemberAssignment,
  memberFrom,
  type Subscription,
  subscriptionFor,
} from "../protocol/mod.ts";
import type { TopicPartitions } from "../types.ts";

type InHex<Message> = Omit<Message, "userData"> & { userData: string | null };

export interface Claims {
  owned: TopicPartitions[];
  generation: number;
}

/** A question that was put to Java, with its answer. A null `value` means that it refused. */
export type WireVector =
  & { hex: string }
  & (
    | { command: "write subscription"; version: number; input: InHex<Subscription> }
    | { command: "write assignment"; version: number; input: InHex<MemberAssignment> }
    | { command: "read subscription"; value: InHex<Required<Subscription>> | null }
    | { command: "read assignment"; value: InHex<MemberAssignment> | null }
    | { command: "join"; strategy: string; input: Omit<Subscription, "userData"> }
    | { command: "read claims"; strategy: string; value: Claims }
  );

export function bytesOf(hex: string): Uint8Array {
  return new Uint8Array(Buffer.from(hex.replaceAll(" ", ""), "hex"));
}

export function assertCodesAsJava(vector: WireVector): void {
  const bytes = bytesOf(vector.hex);
  switch (vector.command) {
    case "write subscription":
      return assertEquals(encodeSubscription(withBytes(vector.input), vector.version), bytes);
    case "write assignment":
      return assertEquals(encodeAssignment(withBytes(vector.input), vector.version), bytes);
    case "read subscription": {
      if (!vector.value) return assertRefusedUnlessMislabelled(bytes);
      const { version: _, ...ours } = decodeSubscription(bytes);
      return assertEquals(flatOwned(ours), flatOwned(withBytes(vector.value)));
    }
    case "read assignment": {
      if (!vector.value) return void assertThrows(() => decodeAssignment(bytes), RangeError);
      const [ours, java] = [decodeAssignment(bytes), withBytes(vector.value)];
      assertEquals(flat(ours.partitions), flat(java.partitions));
      return assertEquals(ours.userData, java.userData);
    }
    case "join": {
      const subscription = subscriptionFor({ name: vector.strategy }, vector.input);
      return assertEquals(encodeSubscription(subscription), bytes);
    }
    case "read claims": {
      const ours = memberFrom({ name: vector.strategy }, { id: "m" }, decodeSubscription(bytes));
      assertEquals(flat(ours.owned!), flat(vector.value.owned));
      // Java keeps a negative generation that it finds in user data; to us they all mean "none".
      return assertEquals(ours.generation, Math.max(vector.value.generation, -1));
    }
  }
}

/** All that we accept and Java refuses is an exact version 0 body under a later version's label. */
function assertRefusedUnlessMislabelled(bytes: Uint8Array): void {
  try {
    assertEquals(decodeSubscription(bytes).version, 0);
  } catch (error) {
    if (error instanceof RangeError) return;
    throw error;
  }
  assertThrows(() => decodeSubscription(bytes.subarray(0, -1)), RangeError);
}

function withBytes<Message extends { userData: string | null }>(
  message: Message,
): Omit<Message, "userData"> & { userData: Uint8Array | null } {
  return { ...message, userData: message.userData === null ? null : bytesOf(message.userData) };
}

/** Java reads partitions into a flat list, where it cannot be seen how entries were divided. */
function flat(entries: readonly TopicPartitions[]): [string, number][] {
  return entries.flatMap(({ topic, partitions }) =>
    partitions.map((partition): [string, number] => [topic, partition])
  );
}

function flatOwned(subscription: Required<Subscription>): unknown {
  return { ...subscription, owned: flat(subscription.owned) };
}
