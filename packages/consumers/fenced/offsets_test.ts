import { assertEquals } from "@std/assert";
import { Rig } from "../testing/rig.ts";

Deno.test("only the unbroken prefix is committed, and gaps do not block it", async () => {
  const options = { partitionConcurrency: 8, commitIntervalMs: 0 };
  const rig = await Rig.reading([0], [1, 2, 4, 7], options);
  await rig.finish(0, 1, 3);
  assertEquals(rig.committed, [4]);
  await rig.finish(2);
  assertEquals(rig.committed, [8]);
});

Deno.test("messages that the client fetches again are not handled again", async () => {
  const rig = await Rig.reading([0], [0, 1]);
  await rig.fetch(0, [0, 1, 2]);
  await rig.finish(0, 1, 2);
  assertEquals(rig.handled, [0, 1, 2]);
});

Deno.test("a new partition's first offset is committed at once", async () => {
  const rig = await Rig.reading([0], [], { fromBeginning: false });
  await rig.sync(2, [0, 1]);
  assertEquals([rig.fetching, rig.committed], [[1_000, 1_000], [1_000, 1_000]]);
});

Deno.test("a partition added since the start is read from its beginning", async () => {
  const rig = new Rig({ fromBeginning: false });
  rig.consumption.subscribed("t", 2);
  rig.committed[3] = 7;
  await rig.sync(1, [0]);
  await rig.sync(2, [0, 1, 2, 3]);
  assertEquals(rig.fetching, [1_000, 1_000, 0, 7]);
});

Deno.test("a commit refused in mid-rebalance is retried for kept partitions only", async () => {
  const rig = await Rig.reading([0, 1], [0]);
  rig.commitError = new Error("rebalancing");
  await rig.finish(0, 1);
  const sent = await rig.join("eager");
  await rig.time.advance(5_100);
  assertEquals([sent(), rig.errors], [true, []]);
  rig.commitError = undefined;
  rig.commits.length = 0;
  await rig.sync(2, [1]);
  await rig.time.advance(1_000);
  const positions = [{ topic: "t", partition: 1, offset: 1 }];
  assertEquals(rig.commits, [{ memberId: "me", generation: 2, positions }]);
});

Deno.test("a commit that fails for another reason is reported and retried", async () => {
  const rig = await Rig.reading([0], [0], { commitIntervalMs: 0 });
  rig.commitError = new Error("not authorized");
  await rig.finish(0);
  rig.commitError = undefined;
  await rig.time.advance(200);
  assertEquals([rig.errorKinds, rig.committed], [["kafka"], [1]]);
});

Deno.test("a seek back commits nothing below a commit that may have landed", async () => {
  const rig = await Rig.reading([0], [0, 1], { commitIntervalMs: 0 });
  rig.commitError = new Error("reply lost");
  await rig.finish(0, 1);
  await rig.time.advance(200);
  rig.commits.length = 0;
  rig.consumer.seek({ topic: "t", partition: 0, offset: 1 });
  await rig.time.advance(2_000);
  assertEquals(rig.commits, []);
});

Deno.test("an offset that retention has passed moves to the oldest message", async () => {
  const rig = await Rig.reading([0], [0], { commitIntervalMs: 0 });
  rig.log.start = 50;
  void rig.consumption.outOfRange();
  await rig.time.advance(1);
  assertEquals([rig.fetching, rig.committed, rig.errorKinds], [[50], [0], ["kafka"]]);
  await rig.finish(0);
  assertEquals(rig.committed, [50]);
});

Deno.test("a committed offset past the end of the log is put back into it", async () => {
  const rig = new Rig();
  rig.committed[0] = 5_000;
  await rig.sync(1, [0]);
  void rig.consumption.outOfRange();
  await rig.time.advance(1);
  assertEquals([rig.fetching, rig.committed, rig.errorKinds], [[0], [0], ["kafka"]]);
});

Deno.test("a seek past the end of the log goes on from the end, and replays nothing", async () => {
  const rig = await Rig.reading([0], []);
  rig.consumer.seek({ topic: "t", partition: 0, offset: 5_000 });
  void rig.consumption.outOfRange();
  await rig.time.advance(1);
  assertEquals([rig.fetching, rig.committed, rig.errorKinds], [[1_000], [1_000], ["kafka"]]);
});

Deno.test("a log that shrinks after a seek has been served is read from its beginning", async () => {
  const rig = await Rig.reading([0], []);
  rig.consumer.seek({ topic: "t", partition: 0, offset: 500 });
  await rig.fetch(0, [500]);
  rig.log.end = 10;
  void rig.consumption.outOfRange();
  await rig.time.advance(1);
  assertEquals([rig.fetching, rig.committed], [[0], [0]]);
});
