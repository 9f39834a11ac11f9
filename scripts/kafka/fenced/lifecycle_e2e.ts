// Starting, stopping and failing, and a long run of joins and leaves.
import { assertEquals, assertStringIncludes } from "@std/assert";
import * as platformatic from "@fenceline/consumers/platformatic";
import { until } from "../scenario.ts";
import { ALL_VARIANTS, PLATFORMATIC, platformaticClient, testEach } from "./clients.ts";
import { Group, range } from "./group.ts";

testEach("a consumer can be stopped before it has joined", ALL_VARIANTS, async (variant) => {
  await using group = await Group.create(variant, 1, 1);
  const { consumer } = group.join();
  await consumer.stop();
  await consumer.done;
  group.join();
  await group.untilCommitted([1]);
});

testEach("no message is lost as members come and go", ALL_VARIANTS, async (variant) => {
  await using group = await Group.create(variant, 6, 0);
  const options = {
    drainTimeoutMs: 20_000,
    partitionConcurrency: 3,
    handler: () => new Promise((resolve) => setTimeout(resolve, 20)),
  };
  for (let round = 0; round < 5; round++) {
    await group.produce(40);
    const reader = group.join(options);
    await reader.until("it holds a partition", () => reader.consumer.grants().length > 0);
    await group.readers[round - 2]?.consumer.stop();
  }
  await group.untilCommitted(Array(6).fill(200));
  for (const partition of range(0, 6)) {
    const handled = group.readers.flatMap((reader) => reader.offsets(partition));
    assertEquals(new Set(handled), new Set(range(0, 200)));
  }
  assertEquals(group.readers.flatMap(({ errors }) => errors), []);
});

Deno.test("a message that cannot be deserialized is reported, and not skipped", async () => {
  await using group = await Group.create(PLATFORMATIC, 1, 3);
  let broken = true;
  const client = platformaticClient(group.member, {
    value(bytes, _headers, record) {
      if (broken && record!.offsetDelta === 1) throw new Error("unknown schema");
      return bytes;
    },
  });
  const errors: Error[] = [];
  const handled: bigint[] = [];
  const consumer = platformatic.consumeFenced(client, {
    topics: [group.topic],
    fromBeginning: true,
    handler: ({ message }) => handled.push(message.offset),
    onError: (error) => errors.push(error),
  });
  try {
    await until("it has been tried twice", () => errors.length > 1);
    assertStringIncludes(errors[0].message, "Failed to deserialize");
    await group.untilCommitted([1]);
    broken = false;
    await group.untilCommitted([3]);
    assertEquals(handled, [0n, 1n, 2n]);
    const lag = async (): Promise<bigint> =>
      (await client.getLag({ topics: [group.topic] })).get(group.topic)![0];
    await until("the client's own lag is 0", async () => await lag() === 0n);
  } finally {
    await consumer.stop();
  }
});
