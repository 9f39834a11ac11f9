import { assert, assertEquals } from "@std/assert";
import { stub } from "@std/testing/mock";
import { claimOf, delivery, grant } from "../../../packages/ack-fencing/testing/scenarios.ts";
import { Floors } from "../floors.ts";
import { LocalEdge } from "../testing/local_edge.ts";

function kvRefuses(edge: LocalEdge, generation: number): boolean {
  return new Floors([...edge.kv.values()][0]).hasEnded(grant(generation));
}

Deno.test("a burst of claims makes one KV write, a second after the first", async () => {
  const edge = new LocalEdge();
  let now = 0;
  using _clock = stub(Date, "now", () => now);
  for (now = 0; now < 1000; now += 100) await edge.post("claims", claimOf("a", now));
  assertEquals([edge.storage.alarm, edge.kv.size], [1000, 0]);
  await edge.runAlarm();
  assertEquals(edge.calls.filter((call) => call === "kv.put").length, 1);
  assertEquals([kvRefuses(edge, 899), kvRefuses(edge, 900), edge.storage.alarm], [
    true,
    false,
    undefined,
  ]);
});

Deno.test("only a change of generation calls for a KV write", async () => {
  const edge = new LocalEdge();
  await edge.post("claims", claimOf("a", 1));
  await edge.runAlarm();
  await edge.post("claims", claimOf("a", 1));
  await edge.post("claims", claimOf("zombie", 0));
  await edge.post("releases", { grants: [grant(0)] });
  await edge.post("deliveries", { deliveries: [delivery(1, "m")] });
  await edge.post("acks", { acks: [delivery(1, "m")] });
  assertEquals(edge.storage.alarm, undefined);
  await edge.post("releases", { grants: [grant(1)] });
  await edge.runAlarm();
  assert(kvRefuses(edge, 1));
});

Deno.test("a failed write is retried with backoff, across a restart, until it lands", async () => {
  const edge = new LocalEdge();
  using _clock = stub(Date, "now", () => 0);
  await edge.post("claims", claimOf("a", 2));
  const { put } = edge.env.GENERATIONS;
  edge.env.GENERATIONS.put = () => Promise.reject(new Error("KV PUT failed: 429"));
  const waits = [];
  for (let tries = 0; tries < 10; tries++) {
    await edge.runAlarm();
    waits.push(edge.storage.alarm! / 1000);
  }
  assertEquals(waits, [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
  edge.env.GENERATIONS.put = put;
  edge.restart();
  await edge.runAlarm();
  assertEquals([kvRefuses(edge, 1), edge.storage.alarm], [true, undefined]);
});

Deno.test("the backoff reaches its longest though the object is evicted whenever it waits", async () => {
  const edge = new LocalEdge();
  using _clock = stub(Date, "now", () => 0);
  await edge.post("claims", claimOf("a", 2));
  edge.env.GENERATIONS.put = () => Promise.reject(new Error("KV put() limit exceeded for the day"));
  const waits = [];
  for (let tries = 0; tries < 6; tries++) {
    await edge.runAlarm();
    waits.push(edge.storage.alarm! / 1000);
    if (edge.storage.alarm! > 10_000) edge.restart();
  }
  assertEquals(waits, [2, 4, 8, 16, 300, 300]);
});

Deno.test("KV hears only of what is durable, and a change during a write gets its own", async () => {
  const edge = new LocalEdge();
  await edge.post("claims", claimOf("a", 2));
  const durable = Promise.withResolvers<void>();
  edge.storage.sync = () => durable.promise;
  const alarm = edge.runAlarm();
  await edge.post("claims", claimOf("b", 3));
  assertEquals(edge.kv.size, 0);
  durable.resolve();
  await alarm;
  assertEquals([kvRefuses(edge, 1), kvRefuses(edge, 2)], [true, false]);
  await edge.runAlarm();
  assert(kvRefuses(edge, 2));
});
