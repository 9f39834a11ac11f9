import { assertThrows } from "@std/assert";
import { cooperativeSticky, type Group, range, roundRobin, sticky } from "../mod.ts";

const topic = { name: "t", partitions: 2 };
const member = { id: "z", topics: ["t"], rack: "x" };
const withTopic = (fields: object) => ({
  topics: [topic, { ...topic, name: "a", ...fields }],
  members: [member],
});
const withMember = (fields: object) => ({
  topics: [topic],
  members: [member, { ...member, id: "a", ...fields }],
});
const owning = (entry: unknown) => withMember({ owned: [entry] });
const crowd = { topics: [], members: Array(200_001).fill(member) };

const FOR_ALL: [unknown, ErrorConstructor, string][] = [
  [undefined, TypeError, "topics must be an array, got undefined"],
  [{ topics: [] }, TypeError, "members must be an array, got undefined"],
  [withMember({ id: "z" }), RangeError, 'members[1].id is "z", a duplicate of members[0].id'],
  [withTopic({ name: "t", partitions: 0 }), RangeError, 'topics[1].name is "t", a duplicate'],
  [withTopic({ name: 7 }), TypeError, "topics[1].name must be a string, got 7"],
  [withTopic({ partitions: -1 }), RangeError, "topics[1].partitions must be a non-negative"],
  [withTopic({ partitions: 1.5 }), RangeError, 'integer, got 1.5 for topic "a"'],
  [withTopic({ partitions: "3" }), TypeError, 'integer, got "3" for topic "a"'],
  [withTopic({ partitions: 9_999_999 }), RangeError, "10000001 partitions; the limit is 10000000"],
  [withTopic({ racks: "x" }), TypeError, 'topics[1].racks must be an array, got "x"'],
  [crowd, RangeError, "members has 200001 entries; the limit is 200000"],
  [withMember({ id: 1 }), TypeError, "members[1].id must be a string, got 1"],
  [withMember({ topics: "t" }), TypeError, 'members[1].topics must be an array, got "t"'],
  [withMember({ topics: [topic] }), TypeError, "members[1].topics[0] must be a string, got an obj"],
  [withMember({ owned: {} }), TypeError, "members[1].owned must be an array, got an object"],
  [withMember({ generation: "4" }), TypeError, 'members[1].generation must be an integer, got "4"'],
  [withMember({ instanceId: 4 }), TypeError, "members[1].instanceId must be a string, got 4"],
  [withMember({ rack: 4 }), TypeError, "members[1].rack must be a string, got 4"],
];

const FOR_STICKY: [unknown, string][] = [
  [withTopic({ racks: ["x", "y"] }), 'topics[1].racks[0] must be an array of strings, got "x"'],
  [withTopic({ racks: [[], [3]] }), "topics[1].racks[1] must be an array of strings, got 3"],
  [owning(null), "members[1].owned[0].topic must be a string, got undefined"],
  [owning({ topic: "t", partition: 0 }), "members[1].owned[0].partitions must be an array"],
  [owning({ topic: "t", partitions: ["0"] }), 'owned[0].partitions[0] must be an integer, got "0"'],
];

Deno.test("every strategy names the bad field and its value", () => {
  for (const assignor of [range, roundRobin, sticky, cooperativeSticky]) {
    for (const [group, type, message] of FOR_ALL) {
      assertThrows(() => assignor.assign(group as Group), type, message);
    }
  }
});

Deno.test("a claim or a rack that cannot be read is refused, not passed over", () => {
  for (const [group, message] of FOR_STICKY) {
    assertThrows(() => cooperativeSticky.assign(group as Group), TypeError, message);
  }
});
