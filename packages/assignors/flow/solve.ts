import { LevelGraph } from "./level_graph.ts";
import type { Network } from "./network.ts";
import { ResidualGraph } from "./residual_graph.ts";

/** The flow on each edge of a solved network. */
export interface Flow {
  flowOn(edge: number): number;
}

/**
 * Meets every demand at the least cost, by the primal-dual method. Where costs leave a choice, it
 * leans towards a little flow on many edges.
 */
export function cheapestFlow(network: Network): Flow {
  const graph = new ResidualGraph(network);
  const paths = new LevelGraph(graph);
  let undelivered = graph.undelivered();
  let flooding = true;
  while (undelivered > 0) {
    if (!paths.search()) {
      graph.reprice();
      flooding = true;
      continue;
    }
    if (flooding) paths.flood();
    else paths.fillPaths();
    const before = undelivered;
    undelivered = graph.undelivered();
    // Floods go on only while each delivers a fair part of the rest, so there are few of them.
    flooding &&= undelivered < 0.9 * before;
  }
  return graph;
}

/**
 * Delivers as much as a network without costs allows, and tells which nodes the supply that is left
 * can still get to. They are the crowded side of a minimum cut.
 */
export function crowdedSide(network: Network): (node: number) => boolean {
  const paths = new LevelGraph(new ResidualGraph(network));
  while (paths.search()) paths.fillPaths();
  return (node) => paths.reaches(node);
}
