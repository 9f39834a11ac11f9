import { doubles } from "../arrays.ts";

/** A capacity that no flow of partitions can reach. */
export const UNLIMITED = 0x3fffffff;

const FIELDS = 4;

/** A flow problem while it is being described: nodes with a supply or a demand, and edges. */
export class Network {
  /** By node; a demand is a negative supply. */
  readonly supplies: number[] = [];
  edgeCount = 0;
  #edges: Float64Array;

  constructor(expectedEdges: number) {
    this.#edges = doubles(FIELDS * (expectedEdges + 1));
  }

  /** Returns the node's number. Nodes are numbered from 0 in the order in which they are added. */
  addNode(supply = 0): number {
    return this.supplies.push(supply) - 1;
  }

  /** Returns the edge's number. `cost` is for each unit of flow, and may be negative. */
  addEdge(from: number, to: number, capacity: number, cost = 0): number {
    const at = FIELDS * this.edgeCount;
    if (at === this.#edges.length) {
      const grown = doubles(2 * at);
      grown.set(this.#edges);
      this.#edges = grown;
    }
    const edges = this.#edges;
    edges[at] = from;
    edges[at + 1] = to;
    edges[at + 2] = capacity;
    edges[at + 3] = cost;
    return this.edgeCount++;
  }

  from(edge: number): number {
    return this.#edges[FIELDS * edge] | 0;
  }

  to(edge: number): number {
    return this.#edges[FIELDS * edge + 1] | 0;
  }

  capacity(edge: number): number {
    return this.#edges[FIELDS * edge + 2] | 0;
  }

  cost(edge: number): number {
    return this.#edges[FIELDS * edge + 3];
  }
}
