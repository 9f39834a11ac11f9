import { assertEquals, assertGreater } from "@std/assert";
import * as v from "valibot";
import { Deliveries, passesFenceCheck } from "./schemas.ts";

Deno.test("the shortcut for good batches takes exactly what the schema takes", () => {
  const good = { topic: "t", partition: 0, generation: 1, messageId: "m" };
  const values = [
    ...[undefined, null, true, [], ["m"], {}, "1", "😀".repeat(128), "😀".repeat(129)],
    ...[0, 1, 255, 256, 257].map((length) => "x".repeat(length)),
    ...[-1, -0, 0, 0.5, 2 ** 31 - 1, 2 ** 31, 2 ** 53 - 1, 2 ** 53, Infinity],
  ];
  const batches = [
    ...values,
    ...values.map((value) => [good, value]),
    ...Object.keys(good).flatMap((key) => values.map((value) => [good, { ...good, [key]: value }])),
    ...[10_000, 10_001].map((length) => Array(length).fill(good)),
  ];
  assertEquals(batches.map(passesFenceCheck), batches.map((batch) => v.is(Deliveries, batch)));
  assertGreater(batches.filter(passesFenceCheck).length, 10);
});
