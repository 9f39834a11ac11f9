import { assertEquals, assertThrows } from "@std/assert";
import { checkGroup, Fence } from "./mod.ts";
import { claimOf, delivery, grant } from "./testing/scenarios.ts";

const good = delivery(1, "m");
const claim = claimOf("b", 2);

const BAD_CALLS = [
  ["acknowledge", good, TypeError, "acks must be an array, got an object"],
  ["acknowledge", [good, null], TypeError, "acks[1] must be an object, got null"],
  ["acknowledge", [good, grant(1)], TypeError, "acks[1].messageId must be a string, got undefined"],
  [
    "acknowledge",
    [good, { ...good, messageId: 7 }],
    TypeError,
    "acks[1].messageId must be a string, got 7",
  ],
  [
    "acknowledge",
    [good, { ...good, generation: "1" }],
    TypeError,
    'generation must be a number, got "1"',
  ],
  [
    "validate",
    [{ ...good, generation: 1n }],
    TypeError,
    "acks[0].generation must be a number, got 1n",
  ],
  ["validate", [delivery(2 ** 53, "m")], RangeError, "acks[0].generation"],
  ["validate", [delivery(NaN, "m")], RangeError, "got NaN"],
  ["deliver", [delivery(1, "n"), delivery(1, "")], RangeError, "deliveries[1].messageId"],
  ["deliver", [delivery(1, "x".repeat(257))], RangeError, "1 to 256 characters, got 257"],
  ["release", [grant(1), grant(1, 0.5)], RangeError, "grants[1].partition"],
  ["pending", [{ ...good, topic: "x".repeat(256) }], RangeError, "grants[0].topic"],
  ["claim", undefined, TypeError, "claim must be an object"],
  ["claim", { ...claim, memberId: "x".repeat(513) }, RangeError, "memberId"],
  ["claim", claimOf("b", -1), RangeError, "groupGeneration must be an integer from 0"],
  ["claim", claimOf("b", 2 ** 31), RangeError, "groupGeneration"],
  ["claim", claimOf("b", 2, [0, 2 ** 31]), RangeError, "partitions[0].partitions[1] must be"],
  [
    "claim",
    { ...claim, partitions: [grant(1)] },
    TypeError,
    "partitions[0].partitions must be an array",
  ],
  ["takeOver", claim, TypeError, "grants must be an array"],
] as const;

Deno.test("bad input is an error that names the field, and changes nothing", () => {
  const fence = new Fence();
  fence.claim(claimOf("a", 1));
  fence.deliver([good]);
  const before = [...fence.snapshot()];
  for (const [method, argument, type, message] of BAD_CALLS) {
    assertThrows(() => fence[method](argument as never), type, message);
  }
  assertEquals([...fence.snapshot()], before);
});

Deno.test("a group id must fit in a URL", () => {
  for (const group of ["a/b", "...", "😀", "x".repeat(255)]) checkGroup(group);
  for (const group of ["", ".", "..", "\ud800", "x".repeat(256)]) {
    assertThrows(() => checkGroup(group), RangeError, "group");
  }
});
