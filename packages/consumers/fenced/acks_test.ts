import { LIMITS } from "@fenceline/ack-fencing";
import { assertEquals, assertLess } from "@std/assert";
import { Rig } from "../testing/rig.ts";

Deno.test("a distant fence is called in batches, off the handlers' path", async () => {
  const rig = new Rig({ handler() {}, commitIntervalMs: 0 });
  let calls = 0;
  rig.route = (_method, _argument, call) => (calls++, rig.clock.sleep(50).then(call));
  await rig.sync(1, [0]);
  await rig.fetch(0, Array.from({ length: 3_000 }, (_, i) => i));
  await rig.time.advance(400);
  assertEquals(rig.committed, [3_000]);
  assertLess(calls, 10);
});

Deno.test("an unreachable fence is reported, and nothing is committed until it is back", async () => {
  const rig = await Rig.reading([0], [0, 1]);
  const reachable = rig.route;
  rig.route = () => Promise.reject(new Error("unreachable"));
  await rig.finish(0, 1);
  await rig.time.advance(2_000);
  assertEquals([rig.committed, rig.errorKinds], [[0], Array(5).fill("fence")]);
  rig.route = reachable;
  await rig.time.advance(3_000);
  assertEquals([rig.committed, rig.handled], [[2], [0, 1]]);
});

Deno.test("an ack whose reply was lost is settled by its duplicate", async () => {
  const rig = await Rig.reading([0], [0]);
  const reachable = rig.route;
  rig.route = (_method, _argument, call) => {
    call();
    rig.route = reachable;
    return Promise.reject(new Error("reply lost"));
  };
  await rig.finish(0);
  await rig.time.advance(1_100);
  assertEquals([rig.outcomes, rig.committed], [["duplicate"], [1]]);
});

Deno.test("a full fence is reported, and delivery goes on when it has room", async () => {
  const rig = new Rig();
  const partitions = [{ topic: "other", partitions: [0] }];
  const [grant] = rig.fence.claim({ memberId: "other", groupGeneration: 1, partitions });
  rig.fence.deliver(
    Array.from({ length: LIMITS.openDeliveries - 1 }, (_, i) => ({ ...grant, messageId: `${i}` })),
  );
  await rig.sync(1, [0]);
  await rig.fetch(0, [0, 1]);
  await rig.finish(0);
  assertEquals([rig.handled, rig.errorKinds], [[0], ["fence"]]);
  await rig.time.advance(1_100);
  assertEquals(rig.handled, [0, 1]);
});

Deno.test("with remote acks, only what workers have acked is committed", async () => {
  const rig = await Rig.reading([0], [0, 1, 2], { acks: "remote", commitIntervalMs: 0 });
  await rig.finish(0, 1, 2);
  rig.fence.acknowledge([rig.calls[0].delivery, rig.calls[2].delivery]);
  await rig.time.advance(200);
  assertEquals(rig.committed, [1]);
  rig.fence.acknowledge([rig.calls[1].delivery]);
  await rig.time.advance(200);
  assertEquals(rig.committed, [3]);
});

Deno.test("a remote ack that never comes is reported, and its delivery sent again", async () => {
  const rig = await Rig.reading([0], [0], { acks: "remote", ackTimeoutMs: 1_000 });
  await rig.finish(0);
  await rig.time.advance(2_100);
  assertEquals([rig.errorKinds, rig.committed], [["ack-timeout"], [0]]);
  assertEquals([rig.calls[1].delivery, rig.calls[1].attempt], [rig.calls[0].delivery, 2]);
});

Deno.test("a drain waits for remote acks", async () => {
  const rig = await Rig.reading([0], [0], { acks: "remote" });
  await rig.finish(0);
  const sent = await rig.join("eager");
  await rig.time.advance(1_000);
  assertEquals(sent(), false);
  rig.fence.acknowledge([rig.calls[0].delivery]);
  await rig.time.advance(100);
  assertEquals([sent(), rig.committed], [true, [1]]);
});
