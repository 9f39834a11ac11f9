import { doubles, ints, intsFrom } from "../arrays.ts";
import { MinHeap } from "./min_heap.ts";
import type { Network } from "./network.ts";

/**
 * A flow in progress. Each edge is two arcs: one with the room that is left, and its twin, whose
 * room is the flow that could be sent back.
 *
 * Nodes have prices, and an arc with room never costs less than the rise in price along it. That
 * makes the flow the cheapest of its kind at every step. It stays true while flow moves only on
 * *tight* arcs, which cost exactly that rise.
 */
export class ResidualGraph {
  readonly nodeCount: number;
  /** By node: what it has yet to send or, if negative, to receive. */
  readonly excess: Int32Array;
  readonly price: Float64Array;
  /** Each node's first arc, and then the arc count. */
  readonly firstArc: Int32Array;
  readonly head: Int32Array;
  readonly room: Int32Array;
  readonly cost: Float64Array;
  readonly twin: Int32Array;
  readonly #backArcOf: Int32Array;

  constructor(network: Network) {
    const { edgeCount } = network;
    const nodeCount = this.nodeCount = network.supplies.length;
    const excess = this.excess = intsFrom(network.supplies);
    this.price = doubles(nodeCount);
    const head = this.head = ints(2 * edgeCount);
    const room = this.room = ints(2 * edgeCount);
    const cost = this.cost = doubles(2 * edgeCount);
    const twin = this.twin = ints(2 * edgeCount);
    const backArcOf = this.#backArcOf = ints(edgeCount);

    const firstArc = this.firstArc = ints(nodeCount + 1);
    for (let edge = 0; edge < edgeCount; edge++) {
      firstArc[network.from(edge) + 1]++;
      firstArc[network.to(edge) + 1]++;
    }
    for (let node = 0; node < nodeCount; node++) firstArc[node + 1] += firstArc[node];

    const nextArc = intsFrom(firstArc);
    for (let edge = 0; edge < edgeCount; edge++) {
      const from = network.from(edge);
      const to = network.to(edge);
      const arc = nextArc[from]++;
      const back = backArcOf[edge] = nextArc[to]++;
      head[arc] = to;
      head[back] = from;
      twin[arc] = back;
      twin[back] = arc;
      room[arc] = network.capacity(edge);
      const unitCost = network.cost(edge);
      if (unitCost === 0) continue;
      cost[arc] = unitCost;
      cost[back] = -unitCost;
      if (unitCost > 0) continue;
      // Prices start at zero, so an edge that pays must start full.
      excess[from] -= room[arc];
      excess[to] += room[arc];
      room[back] = room[arc];
      room[arc] = 0;
    }
  }

  flowOn(edge: number): number {
    return this.room[this.#backArcOf[edge]];
  }

  /** Moves flow along one arc, leaving `excess` to the caller. */
  send(arc: number, amount: number): void {
    this.room[arc] -= amount;
    this.room[this.twin[arc]] += amount;
  }

  /** How much supply is still on its way. */
  undelivered(): number {
    const { excess } = this;
    let total = 0;
    for (let node = 0; node < excess.length; node++) if (excess[node] > 0) total += excess[node];
    return total;
  }

  /** Changes prices so that the cheapest path to each node in need is tight (Dijkstra). */
  reprice(): void {
    const { nodeCount, excess, price, firstArc, head, room, cost } = this;
    const distance = doubles(nodeCount).fill(Infinity);
    const settled = ints(nodeCount);
    const farther = new MinHeap();
    // Most arcs are tight, and the nodes that they lead to need no place in the heap.
    const asNear: number[] = [];
    let needy = 0;
    for (let node = 0; node < nodeCount; node++) {
      if (excess[node] < 0) needy++;
      if (excess[node] <= 0) continue;
      distance[node] = 0;
      asNear.push(node);
    }

    let reach = 0;
    while (needy > 0) {
      if (asNear.length + farther.size === 0) throw new Error("The flow problem has no solution");
      const node = asNear.pop() ?? farther.pop();
      if (settled[node]) continue;
      settled[node] = 1;
      reach = distance[node];
      if (excess[node] < 0) needy--;
      const base = reach + price[node];
      for (let arc = firstArc[node], end = firstArc[node + 1]; arc < end; arc++) {
        if (room[arc] === 0) continue;
        const next = head[arc];
        const through = base + cost[arc] - price[next];
        if (through >= distance[next]) continue;
        distance[next] = through;
        if (through === reach) asNear.push(next);
        else farther.push(through, next);
      }
    }
    for (let node = 0; node < nodeCount; node++) price[node] += Math.min(distance[node], reach);
  }
}
