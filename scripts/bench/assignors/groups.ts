import { type Group, type Member, sticky, type Topic } from "@fenceline/assignors";
import { Random, times } from "../../random.ts";
import type { Shape } from "./shapes.ts";

const DOMAINS = ["billing", "catalog", "identity", "orders", "payments", "search", "shipping"];
const KINDS = ["audit", "changelog", "commands", "dlq", "events", "metrics", "snapshots"];

/** A group in which nobody owns anything yet. */
export function freshGroup(shape: Shape, seed: number): Group {
  const random = new Random(seed);
  const racks = times(shape.racks ?? 0, (index) => `eu-west-${index + 1}`);
  const topics = times(shape.topics, () => randomTopic(shape, racks, random));
  const names = topics.map(({ name }) => name);
  const members = times(shape.members, (index): Member => ({
    id: `consumer-bench-1-${[8, 4, 4, 4, 12].map((digits) => random.hex(digits)).join("-")}`,
    topics: shape.subscribe?.(names, index, random) ?? names,
    rack: racks.length > 0 ? random.pick(racks) : undefined,
  }));
  return { topics, members };
}

/** The same group in mid-life: it had settled, and now some of its members are new. */
export function rebalancingGroup(shape: Shape, seed: number): Group {
  const { topics, members } = freshGroup(shape, seed);
  const newcomers = Math.max(1, Math.round((shape.newcomers ?? 0.01) * members.length));
  const veterans = members.slice(0, -newcomers);
  // A replacement has its predecessor's subscription and rack, but not its claims.
  const before = sticky.assign({ topics, members: shape.grows ? veterans : members });
  return {
    topics,
    members: [
      ...veterans.map((member) => ({ ...member, owned: before.get(member.id), generation: 7 })),
      ...members.slice(-newcomers),
    ],
  };
}

// Numbered names would collide in Java's hash of a topic and partition, and slow it unfairly.
function randomTopic(shape: Shape, racks: string[], random: Random): Topic {
  const { partitions: size, replicas = 3 } = shape;
  const name = `${random.pick(DOMAINS)}.${random.hex(12)}.${random.pick(KINDS)}`;
  const partitions = typeof size === "number" ? size : random.between(...size);
  if (racks.length === 0) return { name, partitions };
  return { name, partitions, racks: times(partitions, () => random.sample(racks, replicas)) };
}
