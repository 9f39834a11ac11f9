import type { Broker, Cluster } from "kafkajs";
import type { Metadata } from "../assigning/topics.ts";

/** How a `Broker` builds a request, and the parser of its response. kafkajs's types leave it out. */
interface RequestBuilder {
  lookupRequest(...api: unknown[]): (options: object) => { request: object; response: object };
}

/**
 * Asks about topics that this consumer may not subscribe to. kafkajs's own ways would create them,
 * keep asking about them for ever, and fail on all when one is missing or has a partition offline.
 */
export async function fetchMetadata(broker: Broker, names: string[]): Promise<Metadata> {
  const lookupRequest: RequestBuilder["lookupRequest"] = (...api) => (options) => {
    const build = (broker as Broker & RequestBuilder).lookupRequest(...api);
    const { request, response } = build({ ...options, allowAutoTopicCreation: false });
    return { request, response: { ...response, parse: (decoded: unknown) => decoded } };
  };
  const tolerant: Broker = Object.assign(Object.create(broker), { lookupRequest });
  const { brokers, topicMetadata } = await tolerant.metadata(names);
  return {
    brokers,
    topics: topicMetadata.map(({ topic, topicErrorCode, partitionMetadata }) => ({
      name: topic,
      errorCode: topicErrorCode,
      partitions: partitionMetadata.map(({ partitionId, replicas }) => ({
        index: partitionId,
        replicas,
      })),
    })),
  };
}

/** The consumer's `metadataMaxAge`, which kafkajs does not pass to an assigner. */
export function metadataMaxAge(cluster: Cluster): number {
  return (cluster as Cluster & { brokerPool: { metadataMaxAge: number } }).brokerPool
    .metadataMaxAge;
}

/** How many partitions each of the consumer's topics has, by its cached metadata. */
export function partitionCounts(cluster: Cluster): [topic: string, count: number][] {
  const { targetTopics } = cluster as Cluster & { targetTopics: Set<string> };
  return [...targetTopics].map((name) => [name, cluster.findTopicPartitionMetadata(name).length]);
}
