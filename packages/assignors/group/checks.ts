import type { Group, Member, Topic } from "../types.ts";

const MAX_PARTITIONS = 10_000_000;
// Sticky's path costs grow with the cube of this, and must stay exact in a double.
const MAX_MEMBERS = 200_000;

/** The error for a field of the wrong type. */
export function mistyped(field: string, expected: string, value: unknown): TypeError {
  return new TypeError(`${field} must be ${expected}, got ${shown(value)}`);
}

/** Refuses what would otherwise be iterated as something else, such as a lone topic name. */
export function checkArray<T>(field: string, value: readonly T[]): readonly T[] {
  if (!Array.isArray(value)) throw mistyped(field, "an array", value);
  return value;
}

/** Checks each topic's and member's own fields. The lists inside are checked as they are read. */
export function checkGroup(group: Group): void {
  const topics = checkArray("topics", group?.topics);
  const members = checkArray("members", group.members);
  if (members.length > MAX_MEMBERS) {
    throw new RangeError(`members has ${members.length} entries; the limit is ${MAX_MEMBERS}`);
  }
  let total = 0;
  for (let at = 0; at < topics.length; at++) {
    checkTopic(topics[at], at);
    total += topics[at].partitions;
    if (total > MAX_PARTITIONS) {
      throw new RangeError(
        `topics[${at}].partitions is ${topics[at].partitions}, which brings the group to ` +
          `${total} partitions; the limit is ${MAX_PARTITIONS}`,
      );
    }
  }
  for (let at = 0; at < members.length; at++) checkMember(members[at], at);
}

/** The error for two entries of `list` whose `key` is `value`. */
export function repeated<Key extends string>(
  field: string,
  list: readonly Record<Key, string>[],
  key: Key,
  value: string,
): RangeError {
  const [first, second] = list.flatMap((entry, at) => entry[key] === value ? [at] : []);
  return new RangeError(
    `${field}[${second}].${key} is ${shown(value)}, a duplicate of ${field}[${first}].${key}`,
  );
}

function checkTopic(topic: Topic, at: number): void {
  if (typeof topic?.name !== "string") {
    throw mistyped(`topics[${at}].name`, "a string", topic?.name);
  }
  const { name, partitions, racks } = topic;
  if (!Number.isInteger(partitions) || partitions < 0) {
    const Fault = typeof partitions === "number" ? RangeError : TypeError;
    throw new Fault(
      `topics[${at}].partitions must be a non-negative integer, got ${shown(partitions)} ` +
        `for topic ${shown(name)}`,
    );
  }
  if (racks != null && !Array.isArray(racks)) {
    throw mistyped(`topics[${at}].racks`, "an array", racks);
  }
}

// Optional fields may be null, as JSON and Kafka clients leave them.
function checkMember(member: Member, at: number): void {
  if (typeof member?.id !== "string") throw mistyped(`members[${at}].id`, "a string", member?.id);
  const { topics, owned, generation, instanceId, rack } = member;
  if (!Array.isArray(topics)) throw mistyped(`members[${at}].topics`, "an array", topics);
  if (owned != null && !Array.isArray(owned)) {
    throw mistyped(`members[${at}].owned`, "an array", owned);
  }
  if (generation != null && !Number.isInteger(generation)) {
    throw mistyped(`members[${at}].generation`, "an integer", generation);
  }
  if (instanceId != null && typeof instanceId !== "string") {
    throw mistyped(`members[${at}].instanceId`, "a string", instanceId);
  }
  if (rack != null && typeof rack !== "string") {
    throw mistyped(`members[${at}].rack`, "a string", rack);
  }
}

/** A value as an error message shows it. */
export function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  return Array.isArray(value) ? "an array" : "an object";
}
