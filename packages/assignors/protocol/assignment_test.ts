import { assertEquals, assertThrows } from "@std/assert";
import * as fc from "fast-check";
import { seeded } from "../testing/arbitraries.ts";
import { bytesOf } from "../testing/java_wire.ts";
import { assignments } from "../testing/messages.ts";
import { decodeAssignment, encodeAssignment } from "./mod.ts";

Deno.test("an assignment survives the trip in the order given, in every version", () => {
  fc.assert(
    fc.property(assignments, fc.nat(3), (sent, version) => {
      assertEquals(decodeAssignment(encodeAssignment(sent, version)), { ...sent, version });
    }),
    seeded(300),
  );
});

Deno.test("null user data is not empty user data", () => {
  assertEquals(encodeAssignment({ partitions: [] }), bytesOf("0003 00000000 ffffffff"));
  assertEquals(
    encodeAssignment({ partitions: [], userData: new Uint8Array() }),
    bytesOf("0003 00000000 00000000"),
  );
});

Deno.test("a topic is written once, and not at all if it has no partitions", () => {
  const partitions = [
    { topic: "b", partitions: [2] },
    { topic: "a", partitions: [] },
    { topic: "b", partitions: [1] },
  ];
  assertEquals(decodeAssignment(encodeAssignment({ partitions })).partitions, [
    { topic: "b", partitions: [2, 1] },
  ]);
});

Deno.test("no bytes at all are an error, not an empty assignment", () => {
  assertThrows(() => decodeAssignment(new Uint8Array()), RangeError, "version at offset 0");
  assertThrows(() => decodeAssignment(null!), TypeError, "bytes must be a Uint8Array, got null");
});
