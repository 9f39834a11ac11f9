import kafkajs, { type Cluster, type GroupMemberAssignment, type Logger } from "kafkajs";
import { type Job, type Order, serve } from "./serve.ts";

/** kafkajs's one assigner reads no subscription, and cannot be called without encoding its result. */
function prepare({ topics, members }: Order): Job<GroupMemberAssignment[]> {
  const metadata = new Map(topics.map(({ name, partitions }) => [
    name,
    Array.from({ length: partitions }, (_, partitionId) => ({ partitionId })),
  ]));
  const cluster = { findTopicPartitionMetadata: (topic: string) => metadata.get(topic) } as Cluster;
  const assigner = kafkajs.PartitionAssigners.roundRobin({
    cluster,
    groupId: "bench",
    logger: {} as Logger,
  });
  const group = {
    topics: topics.map(({ name }) => name),
    members: members.map(({ id, metadata }) => ({ memberId: id, memberMetadata: metadata })),
  };
  return {
    run: () => assigner.assign(group),
    replies: (result) => result.map((reply) => [reply.memberId, reply.memberAssignment]),
  };
}

await serve(prepare);
