import { assertEquals, assertRejects } from "@std/assert";
import { describeTopics, type TopicMetadata } from "./topics.ts";

const brokers = [{ nodeId: 1, rack: "x" }, { nodeId: 2, rack: "y" }, { nodeId: 3, rack: null }];

function describe(...topics: TopicMetadata[]) {
  return describeTopics(topics.map(({ name }) => name), () => Promise.resolve({ brokers, topics }));
}

Deno.test("racks go by partition number, less brokers that are down or have none", async () => {
  const partitions = [{ index: 1, replicas: [2, 3, 4] }, { index: 0, replicas: [1, 2] }];
  assertEquals(await describe({ name: "t", errorCode: 0, partitions }), [
    { name: "t", partitions: 2, racks: [["x", "y"], ["y"]] },
  ]);
});

Deno.test("a topic that is unknown, invalid or still being created is left out", async () => {
  const topics = [3, 17, 5].map((errorCode) => ({
    name: `${errorCode}`,
    errorCode,
    partitions: [],
  }));
  assertEquals(await describe(...topics), []);
});

Deno.test("a topic that the leader may not see is an error that names it", async () => {
  const secret = { name: "payroll", errorCode: 29, partitions: [] };
  await assertRejects(() => describe(secret), Error, 'Describe permission on "payroll"');
});

Deno.test("with no subscriptions, the cluster is not asked for all of its topics", async () => {
  assertEquals(await describeTopics([], () => Promise.reject(new Error("asked"))), []);
});
