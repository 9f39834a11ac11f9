import * as assignors from "@fenceline/assignors";
import { type Strategy, strategyFor } from "./assigner.ts";

/** `range`, the same as Java's, and the first of a Java consumer's two default strategies. */
export const range: Strategy = strategyFor(assignors.range);

/** `roundrobin`, the same as Java's. kafkajs's own goes by another name: see `roundRobinBridge`. */
export const roundRobin: Strategy = strategyFor(assignors.roundRobin);

/**
 * `sticky`: the best balance, with the fewest partitions moved.
 *
 * @example
 * ```ts ignore
 * import { sticky } from "@fenceline/consumers/kafkajs";
 * import { Kafka } from "kafkajs";
 *
 * const kafka = new Kafka({ brokers: ["localhost:9092"] });
 * const consumer = kafka.consumer({ groupId: "billing", partitionAssigners: [sticky] });
 * await consumer.subscribe({ topics: ["orders"] });
 * ```
 */
export const sticky: Strategy = strategyFor(assignors.sticky);

/**
 * `cooperative-sticky`: as `sticky`, but members of other clients read on through a rebalance.
 * kafkajs itself pauses for every rebalance, whatever the strategy.
 */
export const cooperativeSticky: Strategy = strategyFor(assignors.cooperativeSticky);

/**
 * `roundrobin` under `RoundRobinAssigner`, the only name that a default kafkajs consumer offers.
 * List it last while such consumers are still in the group.
 */
export const roundRobinBridge: Strategy = strategyFor({
  name: "RoundRobinAssigner",
  assign: (group) => assignors.roundRobin.assign(group),
});
