import { ints } from "../arrays.ts";
import type { Layers } from "./layers.ts";

const NONE = -1;

/**
 * Picks one bundle from every full layer, at most one from each short topic layer, and none from
 * the short load layer. There is always a way: an equal fraction of every partition is one in real
 * numbers, and a bipartite matching can be rounded.
 */
export class LayerMatcher {
  /** By full load layer: the bundle picked. */
  readonly picks: Int32Array;
  /** By load layer: the last search that reached it, by which bundle, from where and for whom. */
  readonly #seenIn: Int32Array;
  readonly #reachedBy: Int32Array;
  readonly #reachedFrom: Int32Array;
  readonly #reachedFor: Int32Array;
  readonly #queue: Int32Array;
  #search = 0;

  constructor(readonly layers: Layers) {
    const most = layers.topicOf.length >> 1;
    this.picks = ints(most);
    this.#seenIn = ints(most);
    this.#reachedBy = ints(most);
    this.#reachedFrom = ints(most);
    this.#reachedFor = ints(most);
    this.#queue = ints(most);
  }

  /** Fills `picks`, and returns how many there are. */
  match(): number {
    const { full, shortOf, fullLoadLayers } = this.layers;
    this.picks.fill(NONE, 0, fullLoadLayers);
    this.#pickFrom(full, full.length);
    this.#pickFrom(shortOf, fullLoadLayers - full.length);
    return fullLoadLayers;
  }

  /** Gives `count` of these topic layers a pick. Those that had one before keep one. */
  #pickFrom(topicLayers: ArrayLike<number>, count: number): void {
    let seekers: number[] = [];
    for (let at = 0; count > 0 && at < topicLayers.length; at++) {
      if (this.#pickFree(topicLayers[at])) count--;
      else seekers.push(topicLayers[at]);
    }
    while (count > 0) {
      count -= this.#displace(seekers, count);
      seekers = seekers.filter((layer) => layer !== NONE);
    }
  }

  #pickFree(layer: number): boolean {
    const { next, loadLayerOf, fullLoadLayers } = this.layers;
    for (let bundle = next[layer]; bundle !== layer; bundle = next[bundle]) {
      const load = loadLayerOf[bundle];
      if (load === fullLoadLayers || this.picks[load] !== NONE) continue;
      this.picks[load] = bundle;
      return true;
    }
    return false;
  }

  /**
   * Searches breadth first for free load layers, from all seekers at once, through topic layers
   * that could pick again. Strikes out the seekers that got a pick, and returns how many did.
   */
  #displace(seekers: number[], most: number): number {
    const { next, loadLayerOf, topicLayerOf, fullLoadLayers } = this.layers;
    const search = ++this.#search;
    let found = 0;
    // The seekers stand before the start of the queue.
    for (let head = -seekers.length, tail = 0; head < tail && found < most; head++) {
      const from = head < 0 ? NONE : this.#queue[head];
      const seeker = head < 0 ? head + seekers.length : this.#reachedFor[from];
      if (seekers[seeker] === NONE) continue;
      const layer = head < 0 ? seekers[seeker] : topicLayerOf[this.picks[from]];
      for (let bundle = next[layer]; bundle !== layer; bundle = next[bundle]) {
        const load = loadLayerOf[bundle];
        if (load === fullLoadLayers || this.#seenIn[load] === search) continue;
        this.#seenIn[load] = search;
        this.#reachedBy[load] = bundle;
        this.#reachedFrom[load] = from;
        this.#reachedFor[load] = seeker;
        if (this.picks[load] === NONE) {
          this.#pickAlongPathTo(load);
          seekers[seeker] = NONE;
          found++;
          break;
        }
        this.#queue[tail++] = load;
      }
    }
    return found;
  }

  #pickAlongPathTo(load: number): void {
    for (let at = load; at !== NONE; at = this.#reachedFrom[at]) {
      this.picks[at] = this.#reachedBy[at];
    }
  }
}
