import type { Group, Member, Topic, TopicPartitions } from "@fenceline/assignors";
import { type GroupVector, ownersOf } from "../../packages/assignors/testing/java_groups.ts";
import type { JsonProcess } from "../json_process.ts";
import { type Random, times } from "../random.ts";
import { ODD_NAMES } from "./names.ts";

/** A random group, and what Java's range and roundrobin make of it. */
export async function groupVector(java: JsonProcess, random: Random): Promise<GroupVector> {
  const group = randomGroup(random);
  async function owners(strategy: string): Promise<string> {
    const request = { command: "assign", strategy, input: group };
    return ownersOf(group, new Map(await java.ask<[string, TopicPartitions[]][]>(request)));
  }
  return { group, range: await owners("range"), roundrobin: await owners("roundrobin") };
}

function randomGroup(random: Random): Group {
  const scale = random.pick([3, 4, 6, 6, 12]);
  const racks = ["x", "y", "z", "w"].slice(0, random.pick([0, 1, 2, 3, 3, 4, 4]));
  const topics = randomTopics(scale, racks, random);
  return { topics, members: randomMembers(scale, topics, racks, random) };
}

function randomTopics(scale: number, racks: string[], random: Random): Topic[] {
  // Topics of one size with the same subscribers are co-partitioned, which range keeps together.
  const commonSize = random.between(1, 2 * scale);
  const commonRacks = replicaRacks(commonSize, racks, random);
  return random.sample(ODD_NAMES, random.between(1, Math.min(scale, 5))).map((name) => {
    if (random.chance(0.3)) return { name, partitions: commonSize, racks: commonRacks };
    const partitions = random.chance(0.5) ? commonSize : random.between(0, 2 * scale);
    return { name, partitions, racks: replicaRacks(partitions, racks, random) };
  });
}

/** Unknown, the same for every partition, a fixed number of replicas, or anything at all. */
function replicaRacks(partitions: number, racks: string[], random: Random): Topic["racks"] {
  if (racks.length === 0 || random.chance(0.1)) return undefined;
  const replicas = random.between(1, 3);
  const shared = random.sample(racks, replicas);
  const layout = random.pick([
    () => random.sample(shared, replicas),
    () => random.sample(racks, 1),
    () => random.sample(racks, replicas),
    () => times(random.between(0, 3), () => random.pick([...racks, ""])),
  ]);
  return times(partitions, layout);
}

function randomMembers(scale: number, topics: Topic[], racks: string[], random: Random): Member[] {
  const names = topics.map(({ name }) => name);
  const anyOf = (): string[] =>
    times(random.between(0, names.length + 1), () => random.pick([...names, "missing"]));
  const camps = [names, anyOf()];
  const subscribe = random.pick([() => names, () => random.pick(camps), anyOf]);
  const memberRacks = random.pick([racks, racks, [...racks, undefined, "", "far"]]);
  const staticShare = random.pick([0, 0, 0.5, 1]);
  const instanceIds = random.sample(["", ...ODD_NAMES], scale);
  return random.sample(ODD_NAMES, random.between(1, scale)).map((id, index) => ({
    id,
    topics: subscribe(),
    instanceId: random.chance(staticShare) ? instanceIds[index] : undefined,
    rack: random.pick(memberRacks),
  }));
}
