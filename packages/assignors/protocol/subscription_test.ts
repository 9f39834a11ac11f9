import { Buffer } from "node:buffer";
import { assertEquals, assertThrows } from "@std/assert";
import * as fc from "fast-check";
import { seeded } from "../testing/arbitraries.ts";
import { bytesOf } from "../testing/java_wire.ts";
import { sortedSubscriptions } from "../testing/messages.ts";
import { decodeSubscription, encodeSubscription } from "./mod.ts";

const BLANK = { topics: ["t"], userData: null, owned: [], generation: -1, rack: null };

Deno.test("each version carries its own fields, and reads the later ones as absent", () => {
  fc.assert(
    fc.property(sortedSubscriptions, fc.nat(3), (sent, version) => {
      assertEquals(decodeSubscription(encodeSubscription(sent, version)), {
        version,
        topics: sent.topics,
        userData: sent.userData,
        owned: version >= 1 ? sent.owned : [],
        generation: version >= 2 ? sent.generation : -1,
        rack: version >= 3 ? sent.rack : null,
      });
    }),
    seeded(300),
  );
});

Deno.test("topics and owned partitions are written sorted, and the input is left as it was", () => {
  const sent = {
    topics: ["b", "a"],
    owned: [{ topic: "b", partitions: [10, 9] }, { topic: "a", partitions: [1] }],
  };
  const before = structuredClone(sent);
  const { topics, owned } = decodeSubscription(encodeSubscription(sent));
  assertEquals(topics, ["a", "b"]);
  assertEquals(owned, [{ topic: "a", partitions: [1] }, { topic: "b", partitions: [9, 10] }]);
  assertEquals(sent, before);
});

Deno.test("a version from the future reads as 3, whatever it adds at the end", () => {
  const bytes = bytesOf("0009 00000001 000174 ffffffff 00000000 00000007 000178 c0ffee");
  assertEquals(decodeSubscription(bytes), { ...BLANK, version: 3, generation: 7, rack: "x" });
});

Deno.test("an empty rack reads as none, and a negative generation as -1", () => {
  const bytes = bytesOf("0003 00000001 000174 ffffffff 00000000 fffffff9 0000");
  assertEquals(decodeSubscription(bytes), { ...BLANK, version: 3 });
});

Deno.test("kafkajs's version 0 body under a later label reads as version 0", () => {
  for (const label of ["0001", "0002", "0003", "0063"]) {
    const bytes = bytesOf(`${label} 00000001 000174 00000000`);
    assertEquals(decodeSubscription(bytes), { ...BLANK, version: 0, userData: new Uint8Array() });
  }
});

Deno.test("any other truncation is refused with the field and the offset", () => {
  const whole = bytesOf(
    "0003 00000001 000174 00000001ab 00000001 000174 00000001 00000005 00000007 000178",
  );
  const faults: [number, string][] = [
    [0, "version at offset 0"],
    [5, "topics at offset 2"],
    [8, "topics at offset 8"],
    [13, "userData at offset 13"],
    [15, "owned at offset 14"],
    [24, "owned[].partitions at offset 21"],
    [28, "owned[].partitions at offset 21"],
    [29, "generation at offset 29"],
    [33, "rack at offset 33"],
    [35, "rack at offset 35"],
  ];
  for (const [length, where] of faults) {
    assertThrows(() => decodeSubscription(whole.subarray(0, length)), RangeError, where);
  }
});

Deno.test("a view reads only its own part of a pooled Buffer, and keeps none of it", () => {
  const sent = { ...BLANK, userData: new Uint8Array([1, 2]), rack: "x" };
  const bytes = encodeSubscription(sent);
  const pool = Buffer.concat([Buffer.alloc(3, 0xff), bytes, Buffer.alloc(9)]);
  const view = pool.subarray(3, 3 + bytes.length);
  assertThrows(() => decodeSubscription(view.subarray(0, -1)), RangeError, "rack");

  const read = decodeSubscription(view);
  pool.fill(0);
  assertEquals(read, { ...sent, version: 3 });
});

Deno.test("user data may be a view of a larger Buffer", () => {
  const userData = Buffer.from([9, 1, 2, 9]).subarray(1, 3);
  assertEquals(
    encodeSubscription({ topics: [], userData }, 0),
    bytesOf("0000 00000000 000000020102"),
  );
});

Deno.test("a value that the wire cannot carry is refused by name, never wrapped or cut", () => {
  const holding = (partition: unknown) => ({ owned: [{ topic: "t", partitions: [partition] }] });
  const faults: [object, ErrorConstructor, string][] = [
    [holding(2 ** 31), RangeError, "owned[].partitions must be an int32, got 2147483648"],
    [holding(0.5), RangeError, "got 0.5"],
    [holding(NaN), RangeError, "got NaN"],
    [holding("1"), TypeError, 'owned[].partitions must be a number, got "1"'],
    [{ owned: [{ topic: "t", partitions: 3 }] }, TypeError, "owned[].partitions must be an array"],
    [{ owned: [{ partitions: [0] }] }, TypeError, "owned[].topic must be a string, got undefined"],
    [{ generation: 2 ** 31 }, RangeError, "generation must be an int32"],
    [{ generation: "7" }, TypeError, 'generation must be a number, got "7"'],
    [{ topics: "orders" }, TypeError, 'topics must be an array, got "orders"'],
    [{ topics: [/orders/] }, TypeError, "topics must be a string"],
    [{ topics: ["é".repeat(16_384)] }, RangeError, "topics must fit in 32767 bytes, got 32768"],
    [{ rack: 1 }, TypeError, "rack must be a string, got 1"],
    [{ owned: [null] }, TypeError, "owned[].partitions must be an array, got undefined"],
    [{ topics: () => [] }, TypeError, "topics must be an array, got a function"],
    [{ userData: new Uint16Array([300]) }, TypeError, "userData must be a Uint8Array"],
    [{ userData: new DataView(new ArrayBuffer(2)) }, TypeError, "userData must be a Uint8Array"],
    [{ userData: "text" }, TypeError, "userData must be a Uint8Array"],
  ];
  for (const [fault, type, message] of faults) {
    assertThrows(() => encodeSubscription({ ...BLANK, ...fault }), type, message);
  }
  assertThrows(() => encodeSubscription(BLANK, "3" as never), RangeError, 'got "3"');
  for (const version of [-1, 1.5, NaN]) {
    assertThrows(() => encodeSubscription(BLANK, version), RangeError, `version must be`);
  }
});

Deno.test("the longest name that fits survives the trip", () => {
  const topics = ["a".repeat(32_767)];
  assertEquals(decodeSubscription(encodeSubscription({ topics })).topics, topics);
});
