import { assertEquals } from "@std/assert";
import { Rig } from "../testing/rig.ts";

Deno.test("a partition with a backlog is left out of fetches until it has room", async () => {
  const rig = await Rig.reading([0, 1], [], { maxOpen: 2 });
  await rig.fetch(0, [0, 1, 2, 3]);
  assertEquals(await rig.plan(0, 1), [[1], false]);
  assertEquals(await rig.plan(0), [[], false]);
  assertEquals(await rig.plan(1), [[1], true]);
  await rig.finish(0);
  assertEquals(await rig.plan(0, 1), [[0, 1], true]);
});

Deno.test("a partition of large messages leaves bytes for the others", async () => {
  const rig = await Rig.reading([0, 1, 2], []);
  rig.messageBytes = 40 << 20;
  await rig.fetch(0, [0]);
  assertEquals(await rig.plan(0, 1, 2), [[1, 2], false]);
  await rig.fetch(1, [0]);
  assertEquals(await rig.plan(0, 1, 2), [[2], false]);
  await rig.finish(0);
  assertEquals(await rig.plan(0, 1, 2), [[0, 2], false]);
});

Deno.test("past the limit on bytes, it takes ten stuck partitions to stop the rest", async () => {
  const rig = await Rig.reading([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10], []);
  rig.messageBytes = 100 << 20;
  for (let partition = 0; partition < 10; partition++) {
    assertEquals(await rig.plan(10), [[10], true]);
    await rig.fetch(partition, [0]);
  }
  assertEquals(await rig.plan(10), [[], false]);
});

Deno.test("beside a full partition, one that flows is fetched at once and an idle one polled", async () => {
  const rig = await Rig.reading([0, 1], [], { maxOpen: 4 });
  await rig.fetch(0, [0, 1, 2, 3, 4, 5, 6, 7]);
  await rig.plan(0, 1);
  let plans = 0;
  const wanted = [0, 1].map((partition) => ({ topic: "t", partition }));
  const plan = (): void => void rig.consumption.planFetch(wanted).then(() => plans++);

  plan();
  await rig.time.advance(50);
  assertEquals(plans, 0);
  await rig.time.advance(150);
  assertEquals(plans, 1);

  await rig.fetch(1, [0]);
  plan();
  await rig.time.advance(1);
  assertEquals(plans, 2);
});
