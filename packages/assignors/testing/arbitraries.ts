import * as fc from "fast-check";
import type { Group, Member, Topic } from "../types.ts";

// No name is a prefix of another followed by a digit, so `namesOf` is unambiguous.
const TOPIC_NAMES = ["a", "b", "c", "d", "__proto__", "10-", "é"];
const RACKS = ["x", "y", "z", "w"];

/** A fixed seed, unless `SEED` names another; `RUNS` multiplies the runs. */
export function seeded(runs: number): { seed: number; numRuns: number } {
  return {
    seed: Number(Deno.env.get("SEED") ?? 429),
    numRuns: runs * Number(Deno.env.get("RUNS") ?? 1),
  };
}

/** Any list of topics: some may not exist, and some may be listed twice. */
export const subscriptions: fc.Arbitrary<string[]> = fc.oneof(
  fc.constant(TOPIC_NAMES),
  fc.array(fc.constantFrom(...TOPIC_NAMES, "missing"), { maxLength: 5 }),
);

const topics: fc.Arbitrary<Topic[]> = fc.uniqueArray(
  fc.tuple(fc.constantFrom(...TOPIC_NAMES), fc.nat(9)).chain(([name, partitions]) =>
    fc.record({
      name: fc.constant(name),
      partitions: fc.constant(partitions),
      racks: fc.array(fc.array(fc.constantFrom(...RACKS), { maxLength: 3 }), {
        minLength: partitions,
        maxLength: partitions,
      }),
    }, { requiredKeys: ["name", "partitions"] })
  ),
  { selector: ({ name }) => name, maxLength: 6 },
);

const member: fc.Arbitrary<Member> = fc.record({
  id: fc.oneof(fc.nat(30).map((number) => `c${number}`), fc.constantFrom("__proto__", "10", "9")),
  topics: subscriptions,
  owned: fc.array(
    fc.record({
      topic: fc.constantFrom(...TOPIC_NAMES),
      partitions: fc.array(fc.nat(9), { maxLength: 6 }),
    }),
    { maxLength: 5 },
  ),
  generation: fc.constantFrom(5, 5, 5, 4, 3, -1),
  instanceId: fc.option(fc.constantFrom("i", "j", "k", ""), { freq: 2, nil: undefined }),
  rack: fc.constantFrom("x", "y", "z", "far", "", undefined),
});

/** Small groups with every complication: racks, stale, double and vanished claims, odd names. */
export const groups: fc.Arbitrary<Group> = fc.record({
  topics,
  members: fc.uniqueArray(member, { selector: ({ id }) => id, maxLength: 8 }),
});
