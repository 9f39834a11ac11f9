import { assertEquals, assertThrows } from "@std/assert";
import { cooperativeSticky, range, sticky } from "../mod.ts";
import type { Assignor } from "../types.ts";
import { decodeSubscription, encodeSubscription, memberFrom, subscriptionFor } from "./mod.ts";

const SYNCED = { topics: ["t"], owned: [{ topic: "t", partitions: [1, 4] }], generation: 7 };

function seenByLeader(assignor: Assignor, version: number) {
  const bytes = encodeSubscription(subscriptionFor(assignor, SYNCED), version);
  return memberFrom(assignor, { id: "m" }, decodeSubscription(bytes));
}

Deno.test("a sticky member's claims reach the leader in every version", () => {
  for (const version of [0, 1, 2, 3]) {
    assertEquals(seenByLeader(sticky, version), { id: "m", ...SYNCED });
  }
});

Deno.test("a cooperative member's generation reaches the leader even in version 1", () => {
  for (const version of [1, 2, 3]) {
    assertEquals(seenByLeader(cooperativeSticky, version), { id: "m", ...SYNCED });
  }
});

Deno.test("an eager member does not claim to be still reading", () => {
  assertEquals(subscriptionFor(range, SYNCED).owned, []);
  assertEquals(subscriptionFor(sticky, SYNCED).owned, []);
});

Deno.test("a client's nulls become absent fields", () => {
  const { topics } = SYNCED;
  const member = { id: "m", topics, owned: [], generation: -1 };
  assertEquals(memberFrom(range, { id: "m", instanceId: null }, { topics, rack: null }), member);
  assertEquals(memberFrom(range, { id: "m", instanceId: "i" }, { topics, rack: "x" }), {
    ...member,
    instanceId: "i",
    rack: "x",
  });
});

Deno.test("a strategy's bare name is refused, rather than read as one without claims", () => {
  const name = "sticky" as unknown as Assignor;
  assertThrows(() => subscriptionFor(name, SYNCED), TypeError, 'an Assignor, got "sticky"');
  assertThrows(() => memberFrom(name, { id: "m" }, SYNCED), TypeError, 'an Assignor, got "sticky"');
});

Deno.test("a null generation, like an absent one, is looked for in the user data", () => {
  const sent = { ...subscriptionFor(cooperativeSticky, SYNCED), generation: null! };
  assertEquals(memberFrom(cooperativeSticky, { id: "m" }, sent), { id: "m", ...SYNCED });
});
