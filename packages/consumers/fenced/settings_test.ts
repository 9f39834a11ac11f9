import { Fence } from "@fenceline/ack-fencing";
import { assertEquals, assertInstanceOf, assertThrows } from "@std/assert";
import { checkTopics, settingsFrom } from "./settings.ts";

const handler = () => {};

Deno.test("the defaults keep order, ack locally and need nothing deployed", () => {
  const { fence, partitionConcurrency, acks } = settingsFrom({ handler, fence: undefined });
  assertInstanceOf(fence, Fence);
  assertEquals([partitionConcurrency, acks], [1, "local"]);
});

Deno.test("raising one limit raises the defaults that would cap it", () => {
  const { concurrency, maxOpen } = settingsFrom({ handler, partitionConcurrency: 200 });
  assertEquals([concurrency, maxOpen], [200, 3_200]);
});

Deno.test("a wrong option is refused by name", () => {
  const cases: [object, string][] = [
    [{ handler: undefined }, "handler must be a function, not undefined"],
    [{ onAck: 1 }, "onAck must be a function"],
    [{ autoCommit: true }, "Unknown option 'autoCommit'"],
    [{ fromBeginning: "false" }, "fromBeginning must be a boolean, not 'false'"],
    [{ fence: "https://fence.example" }, "fence must be a Fence or a FenceClient"],
    [{ acks: "all" }, "acks must be"],
    [{ acks: "remote" }, "needs a `fence`"],
    [{ concurrency: 0 }, "concurrency must be an integer of at least 1, not 0"],
    [{ partitionConcurrency: NaN }, "partitionConcurrency must be"],
    [{ maxOpen: "10" }, "maxOpen must be an integer of at least 1, not '10'"],
    [{ drainTimeoutMs: -1 }, "drainTimeoutMs must be an integer of at least 0"],
  ];
  for (const [options, message] of cases) {
    assertThrows(() => settingsFrom({ handler, ...options }), Error, message);
  }
  for (const topics of ["orders", [], undefined]) {
    assertThrows(() => checkTopics({ topics }), TypeError, "topics must be an array");
  }
  for (const topic of [undefined, "", "a, b", /orders/]) {
    assertThrows(() => checkTopics({ topics: [topic] }), TypeError, "each topic must be a name");
  }
  checkTopics({ topics: ["eu.orders_v-2", /orders/] }, { patterns: true });
  assertThrows(() => checkTopics(undefined as never), TypeError, "`topics` and `handler`");
});
