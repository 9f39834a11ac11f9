import type { TopicPartitions } from "@fenceline/assignors";
import {
  type Connection,
  type Consumer,
  type metadataV12,
  NetworkError,
  ResponseError,
} from "@platformatic/kafka";
import type { Metadata } from "../assigning/topics.ts";
import { type Client, sendRequest } from "./intercept.ts";

type Request = metadataV12.MetadataRequest;
type Response = metadataV12.MetadataResponse;

/**
 * Asks about topics that this consumer may not subscribe to. The client's own way answers from a
 * cache, and fails on all of them when one is missing or has a partition offline.
 */
export async function fetchMetadata(
  client: Client,
  connection: Connection,
  names: string[],
): Promise<Metadata> {
  const request: Request = [names, /* allowAutoTopicCreation */ false];
  const { brokers, topics } = await sendRequest<Request, Response>(
    client,
    connection,
    "Metadata",
    request,
  ).catch(responseDespiteErrors);
  return {
    brokers,
    topics: topics.map(({ name, errorCode, partitions }) => ({
      name: name!,
      errorCode,
      partitions: partitions.map(({ partitionIndex, replicaNodes }) => ({
        index: partitionIndex,
        replicas: replicaNodes,
      })),
    })),
  };
}

/** The names of a consumer's own topics, by the ids that newer requests use. */
export async function topicNames(consumer: Consumer): Promise<Map<string, string>> {
  const { topics } = await consumer.metadata({ topics: consumer.topics.current });
  return new Map(Array.from(topics, ([name, { id }]) => [id, name]));
}

/**
 * Call before the client sees an assignment. It would crash on a partition that is newer than its
 * cached metadata. If the broker that it asks is behind too, this has it repeat its request.
 */
export async function learnPartitions(
  consumer: Consumer,
  assigned: readonly TopicPartitions[],
): Promise<void> {
  for (const forceUpdate of [false, true]) {
    const { topics } = await consumer.metadata({ topics: consumer.topics.current, forceUpdate });
    const known = assigned.every(({ topic, partitions }) => {
      const count = topics.get(topic)?.partitionsCount ?? Infinity;
      return partitions.every((partition) => partition < count);
    });
    if (known) return;
  }
  throw new NetworkError("The cluster's metadata does not yet show every assigned partition");
}

function responseDespiteErrors(error: unknown): Response {
  if (error instanceof ResponseError) return error.response;
  throw error;
}
