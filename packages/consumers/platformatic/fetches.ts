// A stream can pause only as a whole, so partitions are left out of its requests.
import type { Buffer } from "node:buffer";
import { callbackify } from "node:util";
import type { Consumer, FetchOptions, fetchV17, Message } from "@platformatic/kafka";
import type { Consumption } from "../fenced/consumption.ts";
import { keyOf, type Partition } from "../fenced/source.ts";
import { topicNames } from "./metadata.ts";
import type { Unreadable } from "./unreadable.ts";

type Request = FetchOptions<Buffer, Buffer, Buffer, Buffer>;
type Fetch = (options: Request) => Promise<Pick<fetchV17.FetchResponse, "responses">>;

/** Trims one consumer's fetches to the partitions that can take more, and weighs what they bring. */
export class Fetches {
  readonly #client: Consumer;
  readonly #consumption: Consumption<Message>;
  readonly #unreadable: Unreadable;
  readonly #currentStream: () => unknown;
  readonly #meanSizes = new Map<string, number>();

  constructor(
    client: Consumer,
    consumption: Consumption<Message>,
    unreadable: Unreadable,
    currentStream: () => unknown,
  ) {
    this.#client = client;
    this.#consumption = consumption;
    this.#unreadable = unreadable;
    this.#currentStream = currentStream;
    const fetch: Fetch = client.fetch.bind(client);
    const trimmed: Fetch = (options) => this.#fetchTrimmed(options, fetch);
    // Only streams call it, and they give a callback.
    client.fetch = callbackify(trimmed) as unknown as Consumer["fetch"];
  }

  /** What a deserializer has made of a message cannot be weighed, so this goes by its fetch. */
  sizeOf(partition: Partition): number {
    return this.#meanSizes.get(keyOf(partition)) ?? 0;
  }

  async #fetchTrimmed(options: Request, fetch: Fetch): ReturnType<Fetch> {
    const stream = this.#currentStream();
    const names = await topicNames(this.#client);
    const wanted = options.topics.flatMap(({ topicId, partitions }) =>
      partitions.map((request) => ({
        topic: names.get(topicId)!,
        partition: request.partition,
        request: { topicId, partitions: [request] },
      }))
    ).filter((partition) => !this.#unreadable.blocks(partition));
    const { partitions, mayWait } = await this.#consumption.planFetch(wanted);
    if (partitions.length === 0 || stream !== this.#currentStream()) return { responses: [] };
    const topics = partitions.map(({ request }) => request);
    const response = await fetch({ ...options, topics, ...!mayWait && { maxWaitTime: 0 } });
    for (const { topicId, partitions } of response.responses) {
      for (const fetched of partitions) this.#weigh(names.get(topicId)!, fetched);
    }
    return response;
  }

  #weigh(topic: string, { partitionIndex, records }: fetchV17.FetchResponsePartition): void {
    const all = records?.flatMap((batch) => batch.records) ?? [];
    if (all.length === 0) return;
    const bytes = all.reduce((sum, { length }) => sum + length, 0);
    this.#meanSizes.set(keyOf({ topic, partition: partitionIndex }), Math.ceil(bytes / all.length));
  }
}
