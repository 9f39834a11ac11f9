import {
  type ClusterMetadata,
  cooperativeStickyAssigner,
  decodeConsumerProtocolSubscription,
  type GroupPartitionsAssignments,
  roundRobinAssigner,
} from "@platformatic/kafka";
import { encodeAssignment } from "@fenceline/assignors/protocol";
import { type Job, type Order, serve } from "./serve.ts";

function prepare({ strategy, topics, members }: Order): Job<GroupPartitionsAssignments[]> {
  const assign = strategy === "roundrobin" ? roundRobinAssigner : cooperativeStickyAssigner;
  const subscriptions = new Map(members.map(({ id, metadata }) => [
    id,
    { memberId: id, ...decodeConsumerProtocolSubscription(metadata) },
  ]));
  const names = new Set(topics.map(({ name }) => name));
  const cluster = {
    topics: new Map(topics.map(({ name, partitions }) => [name, { partitionsCount: partitions }])),
  } as ClusterMetadata;
  return {
    run: () => assign(members[0].id, subscriptions, names, cluster),
    replies: (result) =>
      result.map(({ memberId, assignments }) => [
        memberId,
        encodeAssignment({ partitions: [...assignments.values()] }),
      ]),
  };
}

await serve(prepare);
