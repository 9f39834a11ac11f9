import { assertEquals, assertThrows } from "@std/assert";
import { summarize, type TopicPartitions } from "./mod.ts";
import { groupOf } from "./testing/notation.ts";

const t = (...partitions: number[]) => [{ topic: "t", partitions }];

Deno.test("a summary counts what was kept, moved, withheld and placed across racks", () => {
  const { members } = groupOf("t×5; c0{t0,t1,t2} c1 c2");
  const group = {
    topics: [
      { name: "t", partitions: 5, racks: [["x"], ["x"], ["x"], ["x", "y"], []] },
      { name: "unwanted", partitions: 9 },
    ],
    members: members.map((member) => ({ ...member, rack: member.id === "c0" ? "x" : "y" })),
  };
  assertEquals(summarize(group, new Map([["c0", t(0)], ["c1", t(1, 3, 4)]])), {
    loads: new Map([["c0", 1], ["c1", 3], ["c2", 0]]),
    kept: 1,
    moved: 1,
    unassigned: 1,
    crossRack: 1,
  });
});

Deno.test("an invalid assignment is refused with the reason", () => {
  const group = groupOf("t×2 u×1; c0 c1 c2(u)");
  const refuses = (entries: [string, TopicPartitions[]][], message: string) =>
    assertThrows(() => summarize(group, new Map(entries)), RangeError, message);
  refuses([["c9", []]], 'the key "c9", which is not a member');
  refuses([["c0", t(2)]], 'partition 2 of "t" to "c0", but it does not exist');
  refuses([["c0", [{ topic: "v", partitions: [0] }]]], "it does not exist");
  refuses([["c2", t(0)]], "does not subscribe");
  refuses([["c0", t(0)], ["c1", t(0)]], '"c0" has it already');
});

Deno.test("an assignment of the wrong shape is refused by field and value", () => {
  const faults: [unknown, string][] = [
    [{ c0: t(0) }, "assignment must be a Map, got an object"],
    [new Map([["c0", new Uint8Array(8)]]), 'assignment.get("c0") must be an array, got an object'],
    [
      new Map([["c0", [null]]]),
      'assignment.get("c0")[].partitions must be an array, got undefined',
    ],
  ];
  for (const [assignment, message] of faults) {
    assertThrows(() => summarize(groupOf("t×2; c0"), assignment as never), TypeError, message);
  }
});
