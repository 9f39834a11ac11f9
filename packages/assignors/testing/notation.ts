import type { Assignment, Group, Member, TopicPartitions } from "../types.ts";

/**
 * Reads a group in short: `a×2 b×3; c0(a){a0,a1}@5 c1`. Topic a has 2 partitions. c0 subscribes to
 * a (to every topic, if not shown), and owns a0 and a1 as of generation 5 (1, if not shown).
 */
export function groupOf(text: string): Group {
  const [topicsText, membersText] = text.split("; ");
  const topics = topicsText.split(" ").map((each) => {
    const [name, partitions] = each.split("×");
    return { name, partitions: Number(partitions) };
  });
  const members = membersText.split(" ").map((each): Member => {
    const [, id, wanted, owned, generation] = each.match(
      /^(\w+)(?:\((.*)\))?(?:\{(.*)\})?(?:@(-?\d+))?$/,
    )!;
    return {
      id,
      topics: wanted?.split(",") ?? topics.map(({ name }) => name),
      owned: owned?.split(",").map((one) => ({ topic: one[0], partitions: [+one.slice(1)] })),
      generation: Number(generation ?? 1),
    };
  });
  return { topics, members };
}

/** Writes an assignment in short: `a0 a1 / b0 / -`, where `-` is a member that gets nothing. */
export function textOf(assignment: Assignment): string {
  return [...assignment.values()].map((entries) => namesOf(entries).join(" ") || "-").join(" / ");
}

/** Each partition as its topic's name followed by its number. */
export function namesOf(entries: readonly TopicPartitions[] = []): string[] {
  return entries.flatMap(({ topic, partitions }) => partitions.map((number) => topic + number));
}

/** The group as it joins again after `assignment`, with `newcomers`. */
export function rejoined(group: Group, assignment: Assignment, ...newcomers: Member[]): Group {
  const generation = 1 + Math.max(0, ...group.members.map((member) => member.generation ?? 0));
  const members = group.members.map((each) => ({
    ...each,
    owned: assignment.get(each.id),
    generation,
  }));
  return { topics: group.topics, members: [...members, ...newcomers] };
}
