import type { ResidualGraph } from "./residual_graph.ts";

const UNREACHED = -1;
const GOLDEN_RATIO = 0.6180339887498949;

/** The shortest paths of tight arcs from nodes with excess to nodes in need, and moves on them. */
export class LevelGraph {
  readonly #level: Int32Array;
  /** The nodes that the last search reached, nearest first. */
  readonly #reached: Int32Array;
  #reachedCount = 0;
  /** Arcs that lead one level on. Those of a node that are still of use are `[#next..#end]`. */
  readonly #onward: Int32Array;
  readonly #next: Int32Array;
  readonly #end: Int32Array;
  readonly #arrivals: Int32Array;
  readonly #pull: Float64Array;
  readonly #path: number[] = [];
  #rounding = 0;

  constructor(readonly graph: ResidualGraph) {
    const { nodeCount } = graph;
    this.#level = new Int32Array(nodeCount);
    this.#reached = new Int32Array(nodeCount);
    this.#onward = new Int32Array(graph.head.length / 2);
    this.#next = new Int32Array(nodeCount);
    this.#end = new Int32Array(nodeCount);
    this.#arrivals = new Int32Array(nodeCount);
    this.#pull = new Float64Array(nodeCount);
  }

  /** Finds the paths anew, breadth first. Returns whether there is one. */
  search(): boolean {
    const { nodeCount, excess, price, firstArc, head, room, cost } = this.graph;
    const level = this.#level;
    const reached = this.#reached;
    const onward = this.#onward;
    const arrivals = this.#arrivals;
    let reachedCount = 0;
    let needy = 0;
    for (let node = 0; node < nodeCount; node++) {
      level[node] = excess[node] > 0 ? 0 : UNREACHED;
      arrivals[node] = 0;
      if (excess[node] > 0) reached[reachedCount++] = node;
      else if (excess[node] < 0) needy++;
    }

    let found = 0;
    let lastLevel = nodeCount;
    for (let at = 0, onwardCount = 0; at < reachedCount; at++) {
      const node = reached[at];
      const nextLevel = level[node] + 1;
      const end = nextLevel > lastLevel ? 0 : firstArc[node + 1];
      const nodePrice = price[node];
      this.#next[node] = onwardCount;
      for (let arc = firstArc[node]; arc < end; arc++) {
        const next = head[arc];
        if (level[next] !== UNREACHED && level[next] !== nextLevel) continue;
        if (room[arc] === 0 || nodePrice + cost[arc] !== price[next]) continue;
        onward[onwardCount++] = arc;
        if (arrivals[next]++ > 0) continue;
        level[next] = nextLevel;
        reached[reachedCount++] = next;
        if (excess[next] < 0 && ++found === needy) lastLevel = nextLevel;
      }
      this.#end[node] = onwardCount;
    }
    this.#reachedCount = reachedCount;
    return found > 0;
  }

  /** After a search that found no path: whether excess can get to the node. */
  reaches(node: number): boolean {
    return this.#level[node] !== UNREACHED;
  }

  /** Fills one path after another until all are blocked (Dinic). Quick, but it makes piles. */
  fillPaths(): void {
    for (let at = 0; at < this.#reachedCount && this.#level[this.#reached[at]] === 0; at++) {
      this.#drain(this.#reached[at]);
    }
  }

  /**
   * Sends one wave down all paths at once, each node sharing out its excess in proportion to the
   * need that lies behind each arc. It may overshoot; later moves send the difference back.
   */
  flood(): void {
    const { excess, head, room } = this.graph;
    const onward = this.#onward;
    const pull = this.#pull;
    for (let at = this.#reachedCount - 1; at >= 0; at--) {
      const node = this.#reached[at];
      const need = Math.max(0, -excess[node]) + this.#pullBeyond(node);
      pull[node] = need / Math.max(1, this.#arrivals[node]);
    }
    for (let at = 0; at < this.#reachedCount; at++) {
      const node = this.#reached[at];
      if (excess[node] <= 0) continue;
      const scale = Math.min(1, excess[node] / this.#pullBeyond(node));
      // Fractions carry from arc to arc. Each node starts at another, or all would pick one arc.
      let owed = this.#rounding = (this.#rounding + GOLDEN_RATIO) % 1;
      for (let slot = this.#next[node], end = this.#end[node]; slot < end; slot++) {
        const arc = onward[slot];
        owed += scale * Math.min(room[arc], pull[head[arc]]);
        if (owed < 1) continue;
        const amount = Math.min(owed | 0, room[arc], excess[node]);
        owed -= amount;
        this.graph.send(arc, amount);
        excess[node] -= amount;
        excess[head[arc]] += amount;
      }
    }
  }

  #pullBeyond(node: number): number {
    const { head, room } = this.graph;
    let total = 0;
    for (let slot = this.#next[node], end = this.#end[node]; slot < end; slot++) {
      const arc = this.#onward[slot];
      total += Math.min(room[arc], this.#pull[head[arc]]);
    }
    return total;
  }

  // A loop, not recursion: a chain of subscriptions makes paths as long as the group is large.
  #drain(source: number): void {
    const { excess, head, room } = this.graph;
    const next = this.#next;
    const path = this.#path;
    let depth = 0;
    while (excess[source] > 0) {
      const node = depth === 0 ? source : head[path[depth - 1]];
      if (excess[node] < 0) {
        let amount = Math.min(excess[source], -excess[node]);
        for (let step = 0; step < depth; step++) amount = Math.min(amount, room[path[step]]);
        excess[source] -= amount;
        excess[node] += amount;
        for (let step = depth - 1; step >= 0; step--) {
          this.graph.send(path[step], amount);
          if (room[path[step]] === 0) depth = step;
        }
      } else if (next[node] < this.#end[node]) {
        const arc = this.#onward[next[node]];
        const onto = head[arc];
        const isDeadEnd = excess[onto] >= 0 && next[onto] === this.#end[onto];
        if (room[arc] === 0 || isDeadEnd) next[node]++;
        else path[depth++] = arc;
      } else if (depth-- === 0) return;
    }
  }
}
