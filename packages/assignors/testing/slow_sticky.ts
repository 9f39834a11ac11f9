// Sticky's rules, written down as plainly as possible, to judge the real solver by.
import type { Assignment, Group, Member } from "../types.ts";

/** Sum of squared loads, cross-rack partitions, and minus the current and the stale claims kept. */
export type Cost = [number, number, number, number];

interface Partition {
  topic: string;
  number: number;
  racks: readonly string[];
}

/** The members that claim a partition. */
export function claimantsOf(group: Group, topic: string, number: number): Member[] {
  return group.members.filter(({ owned }) =>
    owned?.some((entry) => entry.topic === topic && entry.partitions.includes(number))
  );
}

/** The only claimant at the highest generation claimed, if there is one. */
export function holderOf(group: Group, topic: string, number: number): Member | undefined {
  const claimants = claimantsOf(group, topic, number);
  const newest = claimants.filter((each) => generationOf(each) === highestGeneration(claimants));
  return newest.length === 1 ? newest[0] : undefined;
}

export function costOf(group: Group, assignment: Assignment): Cost {
  const partitions = partitionsOf(group);
  return group.members.reduce((total: Cost, member) => {
    const mine = partitions.filter(({ topic, number }) =>
      assignment.get(member.id)!.some((each) =>
        each.topic === topic && each.partitions.includes(number)
      )
    );
    const costs = mine.map((partition) => costOfPlacing(group, partition, member));
    return costs.reduce((a, b) => add(a, b), add(total, [mine.length ** 2, 0, 0, 0]));
  }, [0, 0, 0, 0]);
}

/**
 * The least cost of any valid assignment. Partitions are placed one at a time, each by the cheapest
 * chain of "this member takes it and passes one of its own on" (Bellman-Ford).
 */
export function leastCost(group: Group): Cost {
  const { members } = group;
  const partitions = partitionsOf(group);
  const costs = partitions.map((partition) =>
    members.map((member) =>
      member.topics.includes(partition.topic) ? costOfPlacing(group, partition, member) : undefined
    )
  );
  const ownerOf: number[] = [];
  let total: Cost = [0, 0, 0, 0];

  for (let added = 0; added < partitions.length; added++) {
    const reach = costs[added].map((cost) => cost && { cost, takes: added });
    for (let improved = true; improved;) {
      improved = false;
      ownerOf.forEach((from, passed) => {
        costs[passed].forEach((placing, to) => {
          if (!reach[from] || !placing) return;
          const cost = add(add(reach[from].cost, placing), costs[passed][from]!, -1);
          if (reach[to] && compare(cost, reach[to].cost) >= 0) return;
          reach[to] = { cost, takes: passed };
          improved = true;
        });
      });
    }
    const [best] = reach.flatMap((step, member) => {
      const load = ownerOf.filter((owner) => owner === member).length;
      return step ? [{ member, cost: add(step.cost, [2 * load + 1, 0, 0, 0]) }] : [];
    }).sort((a, b) => compare(a.cost, b.cost));
    if (!best) continue;
    total = add(total, best.cost);
    for (let member: number | undefined = best.member; member !== undefined;) {
      const takes: number = reach[member]!.takes;
      [ownerOf[takes], member] = [member, ownerOf[takes]];
    }
  }
  return total;
}

function costOfPlacing(group: Group, { topic, number, racks }: Partition, member: Member): Cost {
  const isCrossRack = !!member.rack && racks.length > 0 && !racks.includes(member.rack);
  const holds = holderOf(group, topic, number) === member;
  const isCurrent = generationOf(member) === highestGeneration(group.members);
  return [0, +isCrossRack, holds && isCurrent ? -1 : 0, holds && !isCurrent ? -1 : 0];
}

function partitionsOf({ topics }: Group): Partition[] {
  return topics.flatMap(({ name, partitions, racks }) =>
    Array.from({ length: partitions }, (_, number) => ({
      topic: name,
      number,
      racks: racks?.[number] ?? [],
    }))
  );
}

function generationOf(member: Member): number {
  return member.generation ?? -1;
}

function highestGeneration(members: readonly Member[]): number {
  return Math.max(...members.map(generationOf));
}

function add(a: Cost, b: Cost, times = 1): Cost {
  return a.map((value, at) => value + times * b[at]) as Cost;
}

function compare(a: Cost, b: Cost): number {
  return add(a, b, -1).find((difference) => difference !== 0) ?? 0;
}
