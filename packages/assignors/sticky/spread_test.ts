import { assertEquals, assertLessOrEqual } from "@std/assert";
import * as fc from "fast-check";
import {
  type Assignment,
  cooperativeSticky,
  type Group,
  roundRobin,
  sticky,
  summarize,
} from "../mod.ts";
import { seeded } from "../testing/arbitraries.ts";
import { rejoined } from "../testing/notation.ts";
import { costOf, leastCost } from "../testing/slow_sticky.ts";
import { assertValid } from "../testing/validity.ts";

function plainGroup(sizes: number[], ids: string[]): Group {
  const topics = sizes.map((partitions, at) => ({ name: `t${at}`, partitions }));
  return { topics, members: ids.map((id) => ({ id, topics: topics.map(({ name }) => name) })) };
}

const numbered = (count: number) => Array.from({ length: count }, (_, at) => `c${at}`);

/** The widest gap between two subscribers' counts in any one topic. */
function gapIn({ topics, members }: Group, assignment: Assignment) {
  return Math.max(...topics.map(({ name }) => {
    const counts = members.filter((member) => member.topics.includes(name)).map(({ id }) =>
      assignment.get(id)!.find(({ topic }) => topic === name)?.partitions.length ?? 0
    );
    return Math.max(...counts) - Math.min(...counts);
  }));
}

/** Starts a group with the first `founders` ids, and has the others join one by one. */
function* growth(sizes: number[], ids: string[], founders: number) {
  const { topics, members } = plainGroup(sizes, ids);
  let group: Group = { topics, members: members.slice(0, founders) };
  for (let count = founders; count <= ids.length; count++) {
    const first = cooperativeSticky.assign(group);
    const assignment = cooperativeSticky.assign(rejoined(group, first));
    yield { group, assignment };
    group = rejoined(group, assignment, members[count]);
  }
}

function assertGrowsEvenly(sizes: number[], ids: string[], founders: number) {
  for (const { group, assignment } of growth(sizes, ids, founders)) {
    assertValid(group, assignment);
    assertLessOrEqual(gapIn(group, assignment), 1);
    const { loads, moved } = summarize(group, assignment);
    assertLessOrEqual(Math.max(...loads.values()) - Math.min(...loads.values()), 1);
    assertEquals(moved, loads.size === founders ? 0 : Math.min(...loads.values()));
  }
}

const ids = fc.uniqueArray(fc.string(), { minLength: 18, maxLength: 18 });
const sizesUpTo = (max: number, maxLength: number) =>
  fc.array(fc.noBias(fc.integer({ min: 1, max })), { minLength: 1, maxLength });

Deno.test("a new group and single joins keep every topic within one partition", async () => {
  const sizes = fc.oneof(sizesUpTo(12, 4), sizesUpTo(40, 10), sizesUpTo(200, 10));
  await fc.assert(
    fc.property(sizes, ids, fc.integer({ min: 1, max: 10 }), assertGrowsEvenly),
    seeded(150),
  );
});

Deno.test("so they do where only foresight can", () => {
  assertGrowsEvenly([2, 4, 1], numbered(5), 1);
  assertGrowsEvenly([25, 25, 25], numbered(26), 10);
  assertGrowsEvenly([8, 6, 32, 64, 1], numbered(34), 10);
  // Too large for a plan, so the search must see ahead by itself.
  assertGrowsEvenly([25, 25, 25, 10_001], numbered(26), 10);
  assertGrowsEvenly([8, 6, 32, 64, 1, 10_001], numbered(34), 10);
});

Deno.test("so they do until no member has two of a topic, however many joins that takes", async () => {
  assertGrowsEvenly([12, 6, 39, 6, 21], numbered(41), 5);
  assertGrowsEvenly([64, 3, 64, 32, 32, 6], numbered(66), 9);
  const common = [1, 3, 6, 8, 12, 16, 24, 32, 50, 64, 100];
  assertGrowsEvenly(Array.from({ length: 330 }, (_, at) => common[at % 11]), numbered(52), 27);
  await fc.assert(
    fc.property(sizesUpTo(70, 8), fc.integer({ min: 1, max: 40 }), (sizes, founders) => {
      assertGrowsEvenly(sizes, numbered(72), founders);
    }),
    seeded(15),
  );
});

Deno.test("a join keeps topics even in a group too large for a plan, or not on it", () => {
  assertGrowsEvenly([5_500, 3_900, 700, 33, 4], numbered(14), 3);

  const { topics, members } = plainGroup([25, 14, 9, 3], numbered(7));
  const founded = { topics, members: members.slice(0, 6) };
  const joined = rejoined(founded, roundRobin.assign(founded), members[6]);
  assertLessOrEqual(gapIn(joined, sticky.assign(joined)), 1);
});

Deno.test("the shortcut for growing groups costs what the slow solver's best does", async () => {
  await fc.assert(
    fc.property(sizesUpTo(12, 4), ids, fc.integer({ min: 1, max: 4 }), (sizes, ids, founders) => {
      for (const { group, assignment } of growth(sizes, ids.slice(0, 7), founders)) {
        assertEquals(costOf(group, assignment), leastCost(group));
      }
    }),
    seeded(40),
  );
});

Deno.test("a group that doubles, or loses a member, stays close to even", () => {
  const { topics, members } = plainGroup([120, 90, 64, 50, 33, 200], numbered(24));
  const half = { topics, members: members.slice(0, 12) };
  const doubled = rejoined(half, sticky.assign(half), ...members.slice(12));
  assertLessOrEqual(gapIn(doubled, sticky.assign(doubled)), 2);

  const settled = rejoined(doubled, sticky.assign(doubled));
  const shrunk = { topics, members: settled.members.slice(1) };
  assertLessOrEqual(gapIn(shrunk, sticky.assign(shrunk)), 2);
});

Deno.test("no topic piles up when one member has another subscription", () => {
  const { topics, members } = plainGroup(Array(10).fill(200), numbered(20));
  const group = { topics, members: [...members, { id: "odd", topics: ["t0", "t1", "t2"] }] };
  const assignment = sticky.assign(group);
  assertLessOrEqual(gapIn({ topics, members }, assignment), 2);
  assertLessOrEqual(Math.max(...assignment.get("odd")!.map((each) => each.partitions.length)), 40);
});
