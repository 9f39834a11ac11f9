import { assert, assertEquals, assertInstanceOf, assertMatch, assertThrows } from "@std/assert";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { seeded } from "../testing/arbitraries.ts";
import { bytesOf } from "../testing/java_wire.ts";
import { assignments, entries, sortedSubscriptions } from "../testing/messages.ts";
import {
  decodeAssignment,
  decodeCooperativeUserData,
  decodeStickyUserData,
  decodeSubscription,
  encodeAssignment,
  encodeStickyUserData,
  encodeSubscription,
} from "./mod.ts";

const messages = fc.oneof(
  sortedSubscriptions.map((subscription) => encodeSubscription(subscription)),
  assignments.map((assignment) => encodeAssignment(assignment)),
  entries.map((owned) => encodeStickyUserData({ owned })),
);

// Noise alone seldom gets past the first count, so most inputs are real messages with a few wounds.
const wounds = fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 1, 0x7f, 0x80, 0xff)), {
  maxLength: 3,
});
const anyBytes = fc.oneof(
  fc.uint8Array(),
  fc.tuple(messages, wounds, fc.nat(4)).map(([bytes, wounds, cut]) => {
    for (const [at, value] of wounds) bytes[at % bytes.length] = value;
    return bytes.subarray(0, bytes.length - cut);
  }),
);

/** How many array slots, characters and bytes a value holds. */
function sizeOf(value: unknown): number {
  if (typeof value === "string" || value instanceof Uint8Array) return value.length;
  if (typeof value !== "object" || value === null) return 0;
  const own = Array.isArray(value) ? value.length : 0;
  return Object.values(value).reduce((sum: number, part) => sum + sizeOf(part), own);
}

Deno.test("any bytes give a value no larger than they are, or an error that says where", () => {
  const outcomes = new Set<string>();
  fc.assert(
    fc.property(anyBytes, (bytes) => {
      for (const decode of [decodeSubscription, decodeAssignment]) {
        let value;
        try {
          value = decode(bytes);
        } catch (error) {
          assertInstanceOf(error, RangeError);
          assertMatch(error.message, /^cannot read \S+ at offset \d+: /);
        }
        assert(sizeOf(value) <= bytes.length);
        outcomes.add(`${decode.name} ${value ? "read" : "refused"}`);
      }
      assert(sizeOf(decodeStickyUserData(bytes)) <= bytes.length);
      assert(decodeCooperativeUserData(bytes) >= -1);
    }),
    seeded(3_000),
  );
  assertEquals(outcomes.size, 4);
});

Deno.test("a count that the bytes cannot hold is refused at the count, before any item", () => {
  const faults = [
    ["0003 7fffffff 0000", "topics at offset 2: a count of 2147483647"],
    ["0003 ffffffff ffffffff", "topics at offset 2: a count of -1"],
    ["0003 00000000 7fffffff 00", "userData at offset 10: needs 2147483647 bytes, found 1"],
    ["0003 00000000 ffffffff 7fffffff", "owned at offset 10: a count of 2147483647"],
    ["0003 00000000 ffffffff 00000001 0000 40000000", "owned[].partitions at offset 16: a count"],
    ["0003 00000001 ffff ffffffff", "topics at offset 6: -1 is negative"],
    ["ffff 00000000 ffffffff", "version at offset 0: -1 is negative"],
  ];
  for (const [hex, message] of faults) {
    assertThrows(() => decodeSubscription(bytesOf(hex)), RangeError, message);
  }
});

Deno.test("decoded user data is a copy, which survives the reuse of the input", () => {
  const userData = new Uint8Array([1, 2, 3]);
  const codecs = [
    [encodeSubscription({ topics: ["t"], userData }), decodeSubscription],
    [encodeAssignment({ partitions: [], userData }), decodeAssignment],
  ] as const;
  for (const [bytes, decode] of codecs) {
    // A Buffer's own `slice` gives a view, where a Uint8Array's gives a copy.
    for (const pool of [new Uint8Array(64), Buffer.alloc(64)]) {
      pool.set(bytes, 5);
      const read = decode(pool.subarray(5, 5 + bytes.length));
      pool.fill(0xee);
      assertEquals(read.userData, userData);
    }
  }
});
