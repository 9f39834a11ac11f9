import { type Connection, type metadataV12, ResponseError } from "@platformatic/kafka";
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

function responseDespiteErrors(error: unknown): Response {
  if (error instanceof ResponseError) return error.response;
  throw error;
}
