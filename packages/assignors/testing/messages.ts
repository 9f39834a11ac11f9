// Messages in the form that they are read in, so that a round trip must give them back unchanged.
import * as fc from "fast-check";
import type { MemberAssignment, Subscription } from "../protocol/mod.ts";
import type { TopicPartitions } from "../types.ts";

const names = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("t", "__proto__", "\ufefft"));
const userData = fc.option(fc.uint8Array());

export const generations: fc.Arbitrary<number> = fc.integer({ min: -1 });

export const entries: fc.Arbitrary<TopicPartitions[]> = fc.uniqueArray(
  fc.tuple(names, fc.array(fc.nat(), { minLength: 1 }))
    .map(([topic, partitions]) => ({ topic, partitions })),
  { selector: ({ topic }) => topic, maxLength: 4 },
);

export const assignments: fc.Arbitrary<Required<MemberAssignment>> = fc.record({
  partitions: entries,
  userData,
});

export const sortedSubscriptions: fc.Arbitrary<Required<Subscription>> = fc.record({
  topics: fc.array(names, { maxLength: 4 }).map((topics) => topics.sort()),
  userData,
  owned: entries.map((owned) =>
    owned
      .map(({ topic, partitions }) => ({ topic, partitions: partitions.toSorted((a, b) => a - b) }))
      .sort((a, b) => a.topic < b.topic ? -1 : 1)
  ),
  generation: generations,
  rack: fc.option(names.filter((name) => name !== "")),
});
