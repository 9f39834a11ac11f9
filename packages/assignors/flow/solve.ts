import { LevelGraph } from "./level_graph.ts";
import { type Network, UNLIMITED } from "./network.ts";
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
  // Helpings are as small as they can be while a fill costs no more than a few searches.
  const steps = 4 * network.edgeCount + 1024;
  for (let left = graph.undelivered(); left > 0; left = graph.undelivered()) {
    if (paths.search()) paths.fill(Math.ceil(left * paths.depth / steps));
    else graph.reprice();
  }
  return graph;
}

/**
 * Delivers as much as a network without costs allows, and tells which nodes the supply that is left
 * can still get to. They are the crowded side of a minimum cut.
 */
export function crowdedSide(network: Network): (node: number) => boolean {
  const paths = new LevelGraph(new ResidualGraph(network));
  while (paths.search()) paths.fill(UNLIMITED);
  return (node) => paths.reaches(node);
}
