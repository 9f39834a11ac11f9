// A real rebalance refuses a commit only in a narrow race. These make the broker refuse it at will.
import type { Consumer, offsetCommitV9 } from "@platformatic/kafka";
import type { Broker, ConsumerConfig, PartitionAssigner } from "kafkajs";
import { intercept } from "../../../packages/consumers/platformatic/intercept.ts";

/** Gives the generation with which to send a commit of these partitions. */
export type CommitTamperer = (generation: number, partitions: number[]) => number;

export function tamperWithPlatformatic(client: Consumer, tamper: CommitTamperer): void {
  intercept<offsetCommitV9.OffsetCommitRequest, unknown>(
    client,
    "OffsetCommit",
    ([group, generation, member, instance, topics], send) => {
      const partitions = topics[0].partitions.map(({ partitionIndex }) => partitionIndex);
      return send([group, tamper(generation, partitions), member, instance, topics]);
    },
  );
}

export function tamperWithKafkajs(config: ConsumerConfig, tamper: CommitTamperer): ConsumerConfig {
  const tampering: PartitionAssigner = (context) => {
    const { cluster } = context;
    const find = cluster.findGroupCoordinator.bind(cluster);
    cluster.findGroupCoordinator = async (group) => tampered(await find(group), tamper);
    return config.partitionAssigners![0](context);
  };
  return { ...config, partitionAssigners: [tampering] };
}

function tampered(coordinator: Broker, tamper: CommitTamperer): Broker {
  const offsetCommit: Broker["offsetCommit"] = (request) => {
    const partitions = request.topics[0].partitions.map(({ partition }) => partition);
    const groupGenerationId = tamper(request.groupGenerationId, partitions);
    return coordinator.offsetCommit({ ...request, groupGenerationId });
  };
  return Object.assign(Object.create(coordinator), { offsetCommit });
}
