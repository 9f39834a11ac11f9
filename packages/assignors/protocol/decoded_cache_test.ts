import { assertEquals, assertThrows } from "@std/assert";
import * as fc from "fast-check";
import { seeded } from "../testing/arbitraries.ts";
import { decodeSubscription, encodeSubscription } from "./mod.ts";
import { Reader, Vocabulary } from "./reader.ts";
import { readSubscription } from "./subscription.ts";

// So few letters that names repeat, share prefixes, and differ in one byte at every position.
const names = fc.string({ unit: fc.constantFrom("a", "b", "\0"), maxLength: 11 });

Deno.test("what other members sent never changes how a member is read", () => {
  const groups = fc.uniqueArray(names, { minLength: 1 }).chain((pool) =>
    fc.array(fc.subarray(pool), { maxLength: 30 })
  );
  fc.assert(
    fc.property(groups, (lists) => {
      const vocabulary = new Vocabulary();
      for (const list of lists) {
        const topics = list.toSorted();
        const owned = topics.map((topic) => ({ topic, partitions: [0] }));
        const bytes = encodeSubscription({ topics, owned });
        const read = readSubscription(new Reader(bytes, vocabulary));
        assertEquals([read.topics, read.owned], [topics, owned]);
      }
    }),
    seeded(300),
  );
});

Deno.test("a message cut short is refused even when the rest of it could be guessed", () => {
  const bytes = encodeSubscription({ topics: ["orders", "refunds"] });
  const vocabulary = new Vocabulary();
  for (let i = 0; i < 3; i++) readSubscription(new Reader(bytes, vocabulary));
  const cut = new Reader(bytes.subarray(0, 20), vocabulary);
  assertThrows(() => readSubscription(cut), RangeError, "topics at offset 16");
});

Deno.test("names with the same hash stay apart", () => {
  // Among this many, about ten pairs are expected to share their 30 bits.
  const scrambled = (n: number) => (Math.imul(n, 0x85ebca6b) >>> 0).toString(16).padStart(8, "0");
  const topics = Array.from({ length: 150_000 }, (_, n) => scrambled(n)).sort();
  assertEquals(decodeSubscription(encodeSubscription({ topics })).topics, topics);
});
