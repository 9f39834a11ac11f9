import { assertEquals } from "@std/assert";
import { range, roundRobin } from "../mod.ts";
import type { Assignment, Group } from "../types.ts";
import { assertValid } from "./validity.ts";

/** A group, and Java's two assignments of it as `ownersOf` writes them. */
export interface GroupVector {
  group: Group;
  range: string;
  roundrobin: string;
}

/**
 * An assignment in short: a word for each topic, and in it a digit (base 36) for each partition,
 * which is its owner's index in `group.members`, or `-` if it has none.
 */
export function ownersOf({ topics, members }: Group, assignment: Assignment): string {
  const owners = new Map(topics.map(({ name, partitions }) => [name, Array(partitions).fill("-")]));
  members.forEach(({ id }, index) => {
    for (const { topic, partitions } of assignment.get(id)!) {
      for (const partition of partitions) owners.get(topic)![partition] = index.toString(36);
    }
  });
  return Array.from(owners.values(), (digits) => digits.join("")).join(" ");
}

export function assertAssignsAsJava({ group, ...java }: GroupVector): void {
  for (
    const [assignor, expected] of [[range, java.range], [roundRobin, java.roundrobin]] as const
  ) {
    const assignment = assignor.assign(group);
    assertValid(group, assignment);
    assertEquals(ownersOf(group, assignment), expected, assignor.name);
  }
}
