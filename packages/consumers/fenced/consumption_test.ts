import { assert, assertEquals, assertFalse, assertRejects } from "@std/assert";
import { Rig } from "../testing/rig.ts";

Deno.test("stop drains, commits, releases and only then closes the client", async () => {
  const rig = await Rig.reading([0], [0, 1]);
  const stopped = rig.consumer.stop();
  await rig.time.advance(1_000);
  assertFalse(rig.closed);
  await rig.finish(0);
  await Promise.all([stopped, rig.consumer.stop(), rig.consumer.done]);
  assertEquals([rig.handled, rig.committed, rig.closed], [[0], [1], true]);
  assertEquals(rig.fence.status().partitions[0].memberId, null);
});

Deno.test("stop is bounded though the handler, the fence and the broker all hang", async () => {
  const rig = await Rig.reading([0], [0, 1]);
  await rig.finish(0);
  rig.route = rig.commit = () => new Promise(() => {});
  void rig.consumer.stop();
  await rig.time.advance(15_200);
  assert(rig.closed && rig.calls[1].signal.aborted);
});

Deno.test("a stopping consumer does not rejoin its group", async () => {
  const rig = await Rig.reading([0], [0]);
  void rig.consumer.stop();
  const refused = assertRejects(
    () => rig.consumption.joining("me", "cooperative"),
    Error,
    "stopped",
  );
  await rig.finish(0);
  await refused;
  assertEquals(rig.committed, [1]);
});

const rethrowers = {
  throws(error: Error) {
    throw error;
  },
  rejects: (error: Error) => Promise.reject(error),
};

for (const [how, onError] of Object.entries(rethrowers)) {
  Deno.test(`an onError that ${how} stops the consumer before the failed message`, async () => {
    const rig = await Rig.reading([0], [0, 1, 2], { onError });
    const done = assertRejects(() => rig.consumer.done, Error, "poison");
    await rig.finish(0);
    rig.calls[1].fail(new Error("poison"));
    await rig.time.advance(1_000);
    await done;
    assertEquals([rig.handled, rig.committed, rig.closed], [[0, 1], [1], true]);
  });
}
