import { ints, intsFrom } from "../arrays.ts";
import { Network, UNLIMITED } from "../flow/network.ts";
import { cheapestFlow } from "../flow/solve.ts";
import { Lists } from "../group/lists.ts";
import { isCrossRack, NO_RACK, UNKNOWN_RACKS } from "../group/racks.ts";
import { NO_BLOCK } from "./balance.ts";
import type { Problem } from "./problem.ts";

/**
 * How many partitions go where in a best assignment; which ones is still open. Those that are not
 * kept travel by *routes*, between nodes that are numbered members first, then pools, then others.
 */
export interface Allotment {
  /** By stake. */
  readonly kept: Int32Array;
  /** By member: its load, and how much of that is new to it. */
  readonly loadOf: Int32Array;
  readonly intakeOf: Int32Array;
  readonly routes: readonly Route[];
  readonly nodeCount: number;
}

export interface Route {
  readonly from: number;
  readonly to: number;
  readonly count: number;
}

/**
 * Settles racks and claims exactly, as a cheapest flow of partitions from pools to members:
 *
 *     pool --------------------- stake: pays ---------------------> member --1--> extras
 *        \--> hub of its audience and one of its racks --> cohort --^
 *         \-> hub of its audience: costs ----------------/
 *
 * A *cohort* is the members with one subscription and one rack. Hubs and cohorts stand in for an
 * edge from every pool to every member, and keep the network no larger than the input.
 */
export function allot(problem: Problem): Allotment {
  const { group, blocks, pools, stakes, racks, claims } = problem;
  const memberCount = group.members.length;
  const routeEdges = blocks.takers.items.length + pools.partitions.count;
  const network = new Network(stakes.count + 2 * memberCount + routeEdges * (racks ? 4 : 1));
  const blockOf = group.subscriptionOf.map((each) => blocks.blockOfSubscription[each]);
  const leastLoadOf = blockOf.map((block) => block === NO_BLOCK ? 0 : blocks.levels[block].load);
  for (const load of leastLoadOf) network.addNode(-load);
  for (let pool = 0; pool < pools.partitions.count; pool++) {
    network.addNode(pools.partitions.sizeOf(pool));
  }

  // Any improvement is a sum of cycles that each pass a member once at most. So one unit of a goal
  // outweighs all that a cycle can do for the goals below it.
  const staleWorth = 1;
  const currentWorth = memberCount + 1;
  const crossRackCost = currentWorth ** 2;

  addRoutes(problem, network, crossRackCost);
  const firstStakeEdge = network.edgeCount;
  for (let stake = 0; stake < stakes.count; stake++) {
    const member = stakes.memberOf[stake];
    const pool = stakes.poolOf[stake];
    const isCross = racks && isCrossRack(racks, racks.rackOf[member], pools.rackSetOf[pool]);
    const worth = claims.isCurrent[member] ? currentWorth : staleWorth;
    const cost = (isCross ? crossRackCost : 0) - worth;
    network.addEdge(memberCount + pool, member, stakes.sizeOf[stake], cost);
  }
  const extrasNodes = blocks.levels.map(({ extras }) => network.addNode(-extras));
  blockOf.forEach((block, member) => {
    if (blocks.levels[block]?.extras) network.addEdge(member, extrasNodes[block], 1);
  });

  const flow = cheapestFlow(network);
  const routes: Route[] = [];
  const intakeOf = ints(memberCount);
  for (let edge = 0; edge < firstStakeEdge; edge++) {
    const count = flow.flowOn(edge);
    if (count === 0) continue;
    const to = network.to(edge);
    routes.push({ from: network.from(edge), to, count });
    if (to < memberCount) intakeOf[to] = count;
  }
  const kept = ints(stakes.count);
  const loadOf = intsFrom(intakeOf);
  for (let stake = 0; stake < kept.length; stake++) {
    loadOf[stakes.memberOf[stake]] += kept[stake] = flow.flowOn(firstStakeEdge + stake);
  }
  return { kept, loadOf, intakeOf, routes, nodeCount: network.supplies.length };
}

/** Adds the hubs and cohorts, and every edge that touches one. */
function addRoutes(problem: Problem, network: Network, crossRackCost: number): void {
  const { group, blocks, pools, racks } = problem;
  const { takers } = blocks;
  const cohorts = addCohorts(problem, network);
  // Pools are numbered audience by audience, so one table of rack hubs serves each in turn.
  const hubIn = ints(racks?.memberRackCount ?? 0);
  let hub = -1;

  for (let pool = 0; pool < pools.partitions.count; pool++) {
    const audience = pools.audienceOf[pool];
    if (pool === 0 || audience !== pools.audienceOf[pool - 1]) addHubs(audience);
    const node = group.members.length + pool;
    const rackSet = pools.rackSetOf[pool];
    network.addEdge(node, hub, UNLIMITED, rackSet === UNKNOWN_RACKS ? 0 : crossRackCost);
    if (!racks || rackSet === UNKNOWN_RACKS) continue;
    const { starts, items } = racks.rackSets;
    for (let at = starts[rackSet]; at < starts[rackSet + 1]; at++) link(node, items[at]);
    link(node, NO_RACK);
  }

  function link(poolNode: number, rack: number): void {
    if (rack < hubIn.length && hubIn[rack] > hub) network.addEdge(poolNode, hubIn[rack], UNLIMITED);
  }

  function addHubs(audience: number): void {
    hub = network.addNode();
    for (let at = takers.starts[audience]; at < takers.starts[audience + 1]; at++) {
      const subscription = takers.items[at];
      const end = cohorts.firstOf[subscription + 1];
      for (let cohort = cohorts.firstOf[subscription]; cohort < end; cohort++) {
        network.addEdge(hub, cohorts.firstNode + cohort, UNLIMITED);
        if (!racks) continue;
        const rack = cohorts.rackOf[cohort];
        if (hubIn[rack] < hub) hubIn[rack] = network.addNode();
        network.addEdge(hubIn[rack], cohorts.firstNode + cohort, UNLIMITED);
      }
    }
  }
}

interface Cohorts {
  readonly firstNode: number;
  /** Each subscription's first cohort, and then the cohort count. */
  readonly firstOf: readonly number[];
  readonly rackOf: readonly number[];
}

function addCohorts({ group, racks }: Problem, network: Network): Cohorts {
  const firstNode = network.supplies.length;
  const firstOf = [0];
  const rackOf: number[] = [];
  const cohortIn = ints(racks?.memberRackCount ?? 1).fill(-1);
  const { starts, items } = Lists.groupedBy(group.subscriptionOf, group.subscriptionCount);
  for (let subscription = 0; subscription < group.subscriptionCount; subscription++) {
    for (let at = starts[subscription]; at < starts[subscription + 1]; at++) {
      const rack = racks ? racks.rackOf[items[at]] : NO_RACK;
      if (cohortIn[rack] < firstOf[subscription]) {
        cohortIn[rack] = network.addNode() - firstNode;
        rackOf.push(rack);
      }
      network.addEdge(firstNode + cohortIn[rack], items[at], UNLIMITED);
    }
    firstOf.push(rackOf.length);
  }
  return { firstNode, firstOf, rackOf };
}
