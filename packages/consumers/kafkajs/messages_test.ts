import { Buffer } from "node:buffer";
import { assert, assertEquals } from "@std/assert";
import type { KafkaMessage } from "kafkajs";
import { detach, sizeOf } from "./messages.ts";

const response = Buffer.alloc(1 << 20, "abcdefghij");
const parts = () => [0, 2, 4, 6, 8].map((start) => response.subarray(start, start + 2));

function messageOf([key, value, one, ...many]: Buffer[]) {
  return { key, value, headers: { one, many, none: null } } as unknown as KafkaMessage;
}

Deno.test("a detached message is the same, and keeps nothing of its response alive", () => {
  const message = messageOf(parts());
  detach(message);
  assertEquals(message, messageOf(parts()));
  const { one, many } = message.headers!;
  for (const part of [message.key, message.value, one, many].flat() as Buffer[]) {
    assert(part.buffer !== response.buffer);
  }
});

Deno.test("a message's size counts its key, its value and its headers", () => {
  assertEquals(sizeOf(messageOf(parts())), 10 + "onemanymanynone".length);
  const tombstone = { key: null, value: null } as KafkaMessage;
  detach(tombstone);
  assertEquals(sizeOf(tombstone), 0);
});
