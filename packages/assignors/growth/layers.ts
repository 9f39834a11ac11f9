import { ints } from "../arrays.ts";

const NONE = -1;

/**
 * Partitions in a row, cut into layers of one width in two ways at once: all together, into *load
 * layers*, and topic by topic, into *topic layers*. Only the last of each may be short.
 *
 * The partitions that two layers have in common are a *bundle*, named after one of them. Bundles are
 * the edges of a bipartite graph between the two kinds of layer.
 */
export class Layers {
  /** The full topic layers, in the order in which they filled. */
  readonly full: number[] = [];
  /** By topic: its last layer, which is short. */
  readonly shortOf: Int32Array;
  /** The load layers below this number are full. */
  fullLoadLayers = 0;
  /** By bundle. */
  readonly loadLayerOf: Int32Array;
  readonly topicLayerOf: Int32Array;
  /** Each topic layer and its bundles form a ring, so layers are numbered after the partitions. */
  readonly next: Int32Array;
  readonly #previous: Int32Array;
  /** Chains the partitions of a bundle. */
  readonly #twinOf: Int32Array;
  readonly #shortSizeOf: Int32Array;
  #shortLoad = 0;
  #unusedLayer: number;

  /** `topicOf` is by partition, and is the order of the row. */
  constructor(readonly topicOf: Int32Array, topicCount: number, public width: number) {
    const count = this.#unusedLayer = topicOf.length;
    this.loadLayerOf = ints(count);
    this.topicLayerOf = ints(count);
    this.#twinOf = ints(count);
    this.next = ints(2 * count + topicCount);
    this.#previous = ints(this.next.length);
    this.shortOf = ints(topicCount);
    this.#shortSizeOf = ints(topicCount);
    for (let topic = 0; topic < topicCount; topic++) this.#startLayer(topic);
    for (let partition = 0; partition < count; partition++) this.#append(partition);
  }

  /**
   * Moves one partition of each bundle to the end of the row, and narrows the layers by one. There
   * must be a bundle for each full layer. Each is overwritten with the partition that moved.
   */
  narrow(bundles: Int32Array, count: number): void {
    for (let at = 0; at < count; at++) bundles[at] = this.#removeFrom(bundles[at]);
    this.width--;
    this.#closeLoadLayerIfFull();
    for (let topic = 0; topic < this.shortOf.length; topic++) this.#closeLayerIfFull(topic);
    for (let at = 0; at < count; at++) this.#append(bundles[at]);
  }

  #removeFrom(bundle: number): number {
    const topic = this.topicOf[bundle];
    if (this.topicLayerOf[bundle] === this.shortOf[topic]) this.#shortSizeOf[topic]--;
    const twin = this.#twinOf[bundle];
    if (twin === NONE) {
      this.#link(this.#previous[bundle], this.next[bundle]);
      return bundle;
    }
    this.#twinOf[bundle] = this.#twinOf[twin];
    return twin;
  }

  #append(partition: number): void {
    const topic = this.topicOf[partition];
    const layer = this.shortOf[topic];
    const last = this.#previous[layer];
    if (last !== layer && this.loadLayerOf[last] === this.fullLoadLayers) {
      this.#twinOf[partition] = this.#twinOf[last];
      this.#twinOf[last] = partition;
    } else {
      this.#twinOf[partition] = NONE;
      this.loadLayerOf[partition] = this.fullLoadLayers;
      this.topicLayerOf[partition] = layer;
      this.#link(last, partition);
      this.#link(partition, layer);
    }
    this.#shortLoad++;
    this.#shortSizeOf[topic]++;
    this.#closeLoadLayerIfFull();
    this.#closeLayerIfFull(topic);
  }

  #closeLoadLayerIfFull(): void {
    if (this.#shortLoad < this.width) return;
    this.fullLoadLayers++;
    this.#shortLoad = 0;
  }

  #closeLayerIfFull(topic: number): void {
    if (this.#shortSizeOf[topic] < this.width) return;
    this.full.push(this.shortOf[topic]);
    this.#startLayer(topic);
  }

  #startLayer(topic: number): void {
    const layer = this.shortOf[topic] = this.#unusedLayer++;
    this.#shortSizeOf[topic] = 0;
    this.#link(layer, layer);
  }

  #link(before: number, after: number): void {
    this.next[before] = after;
    this.#previous[after] = before;
  }
}
