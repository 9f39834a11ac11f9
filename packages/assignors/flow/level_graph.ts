import { ints } from "../arrays.ts";
import type { ResidualGraph } from "./residual_graph.ts";

const UNREACHED = -1;

/** The shortest paths of tight arcs from nodes with excess to nodes in need (Dinic). */
export class LevelGraph {
  /** How many arcs the longest path has. */
  depth = 0;
  readonly #level: Int32Array;
  /** The nodes that the last search reached, nearest first, and so starting with the sources. */
  readonly #reached: Int32Array;
  #sourceCount = 0;
  /** Arcs that lead one level on. Those of a node that are still of use are `[#first..#end]`. */
  readonly #onward: Int32Array;
  readonly #first: Int32Array;
  readonly #end: Int32Array;
  /** By node: the place in `#onward` whose turn is next. */
  readonly #turn: Int32Array;
  readonly #path: number[] = [];

  constructor(readonly graph: ResidualGraph) {
    const { nodeCount } = graph;
    this.#level = ints(nodeCount);
    this.#reached = ints(nodeCount);
    this.#onward = ints(graph.head.length / 2);
    this.#first = ints(nodeCount);
    this.#end = ints(nodeCount);
    this.#turn = ints(nodeCount);
  }

  /** Finds the paths anew, breadth first. Returns whether there is one. */
  search(): boolean {
    const { nodeCount, excess, price, firstArc, head, room, cost } = this.graph;
    const level = this.#level;
    const reached = this.#reached;
    const onward = this.#onward;
    let reachedCount = 0;
    let unfound = 0;
    for (let node = 0; node < nodeCount; node++) {
      level[node] = excess[node] > 0 ? 0 : UNREACHED;
      if (excess[node] > 0) reached[reachedCount++] = node;
      else if (excess[node] < 0) unfound++;
    }
    this.#sourceCount = reachedCount;
    this.depth = 0;

    for (let at = 0, onwardCount = 0; at < reachedCount; at++) {
      const node = reached[at];
      const nextLevel = level[node] + 1;
      const isPastLastNeed = unfound === 0 && this.depth > 0 && nextLevel > this.depth;
      const end = isPastLastNeed ? 0 : firstArc[node + 1];
      const nodePrice = price[node];
      const first = onwardCount;
      for (let arc = firstArc[node]; arc < end; arc++) {
        if (room[arc] === 0) continue;
        const next = head[arc];
        if (level[next] !== UNREACHED && level[next] !== nextLevel) continue;
        if (nodePrice + cost[arc] !== price[next]) continue;
        onward[onwardCount++] = arc;
        if (level[next] === nextLevel) continue;
        level[next] = nextLevel;
        reached[reachedCount++] = next;
        if (excess[next] >= 0) continue;
        unfound--;
        this.depth = nextLevel;
      }
      this.#first[node] = first;
      this.#end[node] = onwardCount;
      this.#turn[node] = this.#firstTurn(node);
    }
    return this.depth > 0;
  }

  /** After a search that found no path: whether excess can get to the node. */
  reaches(node: number): boolean {
    return this.#level[node] !== UNREACHED;
  }

  /**
   * Sends flow until every path is blocked. Sources take turns to send a `helping`, and each node
   * takes its arcs in turn, so small helpings put a little flow on many arcs.
   */
  fill(helping: number): void {
    const sources = this.#reached;
    for (let count = this.#sourceCount; count > 0;) {
      let unblocked = 0;
      for (let at = 0; at < count; at++) {
        if (this.#serve(sources[at], helping)) sources[unblocked++] = sources[at];
      }
      count = unblocked;
    }
  }

  #firstTurn(node: number): number {
    const { room } = this.graph;
    const first = this.#first[node];
    const end = this.#end[node];
    // Nodes that start at the same arc would all pick the same topic or member first.
    let turn = first + ((Math.imul(node, 0x9e3779b1) >>> 16) * (end - first) >>> 16);
    // A member with a partition too many should give from its largest pile.
    for (let at = first; at < end && this.#level[node] === 0; at++) {
      if (room[this.#onward[at]] > room[this.#onward[turn]]) turn = at;
    }
    return turn;
  }

  /** Sends one helping from a source, and returns whether it may have more to send. */
  #serve(source: number, helping: number): boolean {
    const { excess, head, room } = this.graph;
    const path = this.#path;
    for (let left = Math.min(helping, excess[source]); left > 0;) {
      const length = this.#findPath(source);
      if (length === 0) return false;
      const sink = head[path[length - 1]];
      let amount = Math.min(left, -excess[sink]);
      for (let step = 0; step < length; step++) amount = Math.min(amount, room[path[step]]);
      for (let step = 0; step < length; step++) this.graph.send(path[step], amount);
      excess[source] -= amount;
      excess[sink] += amount;
      left -= amount;
    }
    return excess[source] > 0;
  }

  /**
   * Writes a path's arcs to `#path` and returns its length, or 0 if there is none. It is a loop, not
   * recursion, because a chain of subscriptions makes paths as long as the group is large.
   */
  #findPath(source: number): number {
    const { excess, head, room } = this.graph;
    const onward = this.#onward;
    const first = this.#first;
    const end = this.#end;
    const turn = this.#turn;
    let length = 0;
    for (let node = source; excess[node] >= 0;) {
      if (first[node] === end[node]) {
        if (length === 0) return 0;
        node = --length === 0 ? source : head[this.#path[length - 1]];
        continue;
      }
      if (turn[node] >= end[node]) turn[node] = first[node];
      const arc = onward[turn[node]];
      const next = head[arc];
      if (room[arc] === 0 || (excess[next] >= 0 && first[next] === end[next])) {
        onward[turn[node]] = onward[--end[node]];
        continue;
      }
      turn[node]++;
      this.#path[length++] = arc;
      node = next;
    }
    return length;
  }
}
