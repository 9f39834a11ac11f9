import { doubles, ints } from "../arrays.ts";

/** A capacity that no flow of partitions can reach. */
export const UNLIMITED = 0x3fffffff;

const FIELDS = 3;

/** A flow problem while it is being described: nodes with a supply or a demand, and edges. */
export class Network {
  /** By node; a demand is a negative supply. */
  readonly supplies: number[] = [];
  edgeCount = 0;
  /** Each edge's two ends and its capacity. */
  #edges: Int32Array;
  #costs: Float64Array;

  constructor(expectedEdges: number) {
    this.#edges = ints(FIELDS * (expectedEdges + 1));
    this.#costs = doubles(expectedEdges + 1);
  }

  /** Returns the node's number. Nodes are numbered from 0 in the order in which they are added. */
  addNode(supply = 0): number {
    return this.supplies.push(supply) - 1;
  }

  /** Returns the edge's number. `cost` is for each unit of flow, and may be negative. */
  addEdge(from: number, to: number, capacity: number, cost = 0): number {
    const at = FIELDS * this.edgeCount;
    if (at === this.#edges.length) this.#grow();
    const edges = this.#edges;
    edges[at] = from;
    edges[at + 1] = to;
    edges[at + 2] = capacity;
    // Most edges are free, and memory that is never written costs nothing.
    if (cost !== 0) this.#costs[this.edgeCount] = cost;
    return this.edgeCount++;
  }

  from(edge: number): number {
    return this.#edges[FIELDS * edge];
  }

  to(edge: number): number {
    return this.#edges[FIELDS * edge + 1];
  }

  capacity(edge: number): number {
    return this.#edges[FIELDS * edge + 2];
  }

  cost(edge: number): number {
    return this.#costs[edge];
  }

  #grow(): void {
    const [edges, costs] = [this.#edges, this.#costs];
    this.#edges = ints(2 * edges.length);
    this.#edges.set(edges);
    this.#costs = doubles(2 * costs.length);
    this.#costs.set(costs);
  }
}
