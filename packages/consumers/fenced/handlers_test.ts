import { assertEquals, assertLess } from "@std/assert";
import { Rig } from "../testing/rig.ts";

const upTo = (count: number) => Array.from({ length: count }, (_, i) => i);

Deno.test("by default partitions run side by side, each in order", async () => {
  const rig = await Rig.reading([0, 1], [0, 1]);
  assertEquals(rig.handled, [0, 0]);
  await rig.finish(1);
  assertEquals(rig.calls.map(({ delivery }) => delivery.partition), [0, 1, 1]);
});

Deno.test("partitions take turns at a scarce handler", async () => {
  const rig = await Rig.reading([0, 1, 2], [0, 1], { concurrency: 1 });
  await rig.finish(0, 1, 2, 3, 4);
  assertEquals(rig.calls.map(({ delivery }) => delivery.partition), [0, 1, 2, 0, 1, 2]);
});

Deno.test("a handler that never returns takes no room once its partition has gone", async () => {
  const rig = await Rig.reading([0, 1], [0], { concurrency: 1, drainTimeoutMs: 0 });
  await rig.sync(2, [1]);
  assertEquals(rig.calls.length, 2);
});

Deno.test("a message that fails is retried with backoff, and nothing overtakes it", async () => {
  const rig = await Rig.reading([0], [0, 1]);
  const cause = new Error("no database");
  rig.calls[0].fail(cause);
  await rig.time.advance(90);
  assertEquals(rig.handled, [0]);
  await rig.time.advance(2_000);
  assertEquals([rig.handled, rig.calls[1].attempt, rig.committed], [[0, 0], 2, [0]]);
  const [error] = rig.errors;
  assertEquals(error.message, "The handler for offset 0 of t[0] threw: no database");
  assertEquals([error.cause, error.attempt, error.delivery], [cause, 1, rig.calls[0].delivery]);
});

Deno.test("a handler that throws before its first await is retried too", async () => {
  const rig = await Rig.reading([0], [0], {
    handler({ attempt }) {
      if (attempt === 1) throw "not even an Error";
    },
  });
  await rig.time.advance(1_100);
  assertEquals([rig.errorKinds, rig.committed], [["handler"], [1]]);
});

Deno.test("a handler that is overdue is reported, and still counts when it returns", async () => {
  const rig = await Rig.reading([0], [0], { ackTimeoutMs: 1_000 });
  await rig.time.advance(2_500);
  assertEquals([rig.errorKinds, rig.handled], [["ack-timeout", "ack-timeout"], [0]]);
  await rig.finish(0);
  assertEquals(rig.outcomes, ["accepted"]);
});

Deno.test("handlers that only compute still let the event loop turn", async () => {
  let heartbeatAt = Infinity;
  const rig: Rig = new Rig({ handler: () => rig.time.now += 10 });
  await rig.sync(1, [0]);
  rig.time.at(50, () => heartbeatAt = rig.time.now);
  await rig.fetch(0, upTo(500));
  await rig.time.advance(100);
  assertLess(heartbeatAt, 300);
});

Deno.test("one stuck message bounds how far its partition runs ahead", async () => {
  const rig = await Rig.reading([0], upTo(100), { maxOpen: 4, partitionConcurrency: 2 });
  await rig.finish(1, 2, 3);
  assertEquals(rig.handled, [0, 1, 2, 3]);
  await rig.finish(0);
  assertEquals(rig.handled, upTo(6));
});

Deno.test("a partition that has taken all of maxOpen does not starve another", async () => {
  const rig = await Rig.reading([0, 1], upTo(100), { maxOpen: 10 });
  assertEquals(rig.fence.status().partitions.map(({ open }) => open), [10, 1]);
});
