import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { cooperativeSticky, type Group, sticky } from "../mod.ts";
import { groups, seeded, subscriptions } from "../testing/arbitraries.ts";
import { groupOf, namesOf, rejoined, textOf } from "../testing/notation.ts";
import { claimantsOf, holderOf } from "../testing/slow_sticky.ts";
import { assertValid } from "../testing/validity.ts";

for (
  const [behaviour, group, expected] of [
    ["a partition that moves goes to nobody at first", "t×2; c0{t0,t1} c1", "t0 / -"],
    ["an unclaimed partition is published at once", "t×2; c0{t0}", "t0 t1"],
    ["a stale holder may still be reading", "t×2; c0{t0,t1}@1 c1@5", "t0 / -"],
    ["a tied claim goes to nobody", "t×1; c0{t0}@5 c1{t0}@5", "- / -"],
    ["a tied claim goes to nobody in either order", "t×1; c1{t0}@5 c0{t0}@5", "- / -"],
    ["a holder keeps what an older member also claims", "t×1; c0{t0}@5 c1{t0}@4", "t0 / -"],
    ["an older claim does not win a partition back", "t×2; c0{t0,t1}@5 c1{t1}@4", "t0 / -"],
    ["a newcomer waits for a stale holder", "t×4; c0{t0,t1}@5 c1{t2,t3}@4 c2", "t0 t1 / t2 / -"],
    ["a member may still read a topic that it dropped", "t×1 u×1; c0(u){t0} c1(t)", "u0 / -"],
  ]
) {
  Deno.test(behaviour, () => {
    assertEquals(textOf(cooperativeSticky.assign(groupOf(group))), expected);
  });
}

/** Runs both rounds, checks them, and returns the group as it is afterwards. */
function rebalance(group: Group): Group {
  const first = cooperativeSticky.assign(group);
  for (const [id, entries] of sticky.assign(group)) {
    const safe = entries.map(({ topic, partitions }) => ({
      topic,
      partitions: partitions.filter((number) =>
        claimantsOf(group, topic, number).length === 0 || holderOf(group, topic, number)?.id === id
      ),
    }));
    assertEquals(namesOf(first.get(id)), namesOf(safe));
  }

  const second = cooperativeSticky.assign(rejoined(group, first));
  assertValid(group, second);
  for (const [id, entries] of first) {
    assert(namesOf(entries).every((name) => namesOf(second.get(id)).includes(name)));
  }
  const settled = rejoined(group, second);
  assertEquals(cooperativeSticky.assign(settled), second);
  return settled;
}

const changes = fc.record({
  kind: fc.constantFrom("join", "leave", "resubscribe", "miss a generation"),
  who: fc.nat(),
  topics: subscriptions,
  rack: fc.constantFrom("x", "y", undefined),
});

Deno.test("every rebalance in a group's history is safe, and ends in two rounds", async () => {
  await fc.assert(
    fc.property(groups, fc.array(changes, { maxLength: 6 }), (start, history) => {
      let group = rebalance(start);
      history.forEach(({ kind, who, topics, rack }, step) => {
        const members = [...group.members];
        const at = who % members.length;
        if (kind === "join" || members.length === 0) members.push({ id: `n${step}`, topics, rack });
        else if (kind === "leave") members.splice(at, 1);
        else if (kind === "resubscribe") members[at] = { ...members[at], topics };
        else members[at] = { ...members[at], generation: 0, owned: start.members[0]?.owned };
        group = rebalance({ ...group, members });
      });
    }),
    seeded(200),
  );
});
