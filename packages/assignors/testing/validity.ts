import type { Assignment, Group } from "../types.ts";

/**
 * Throws unless the assignment keeps the rules that hold for every strategy. It shares no code with
 * the assignors. `complete` demands an owner for every partition that has a subscriber; `sorted`
 * demands our order, which other assignors do not promise.
 */
export function assertValid(
  group: Group,
  assignment: Assignment,
  { complete = true, sorted = true }: { complete?: boolean; sorted?: boolean } = {},
): void {
  const taken = new Map(group.topics.map((each) => [each.name, new Uint8Array(each.partitions)]));
  const wanted = new Set<string>();
  const ids = new Set(group.members.map(({ id }) => id));
  for (const id of assignment.keys()) if (!ids.has(id)) fail(`${id} is not a member`);
  if (sorted && assignment.size !== ids.size) fail("a member is not a key");
  if (sorted && !ascends([...assignment.keys()])) fail("members are out of order");

  for (const { id, topics } of group.members) {
    const subscribed = new Set(topics);
    for (const topic of subscribed) wanted.add(topic);
    const entries = assignment.get(id) ?? [];
    if (sorted && !ascends(entries.map(({ topic }) => topic))) fail(`${id}: topics out of order`);
    for (const { topic, partitions } of entries) {
      if (sorted && (partitions.length === 0 || !ascends(partitions))) {
        fail(`${id}: partitions of ${topic} are empty or out of order`);
      }
      const marks = taken.get(topic);
      for (const partition of partitions) {
        if (!subscribed.has(topic)) fail(`${id} does not subscribe to ${topic}`);
        if (marks?.[partition] === undefined) fail(`${topic}-${partition} does not exist`);
        if (marks[partition]++ > 0) fail(`${topic}-${partition} has two owners`);
      }
    }
  }

  for (const topic of complete ? wanted : []) {
    const orphan = taken.get(topic)?.indexOf(0) ?? -1;
    if (orphan >= 0) fail(`${topic}-${orphan} has no owner`);
  }
}

function ascends<T>(values: readonly T[]): boolean {
  return values.every((value, at) => at === 0 || values[at - 1] < value);
}

function fail(reason: string): never {
  throw new Error(`Invalid assignment: ${reason}`);
}
