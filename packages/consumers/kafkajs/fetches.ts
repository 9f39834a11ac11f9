// kafkajs's `pause` will not do: a partition that resumed would wait out a long poll for the rest.
import type { Broker, Cluster, KafkaMessage } from "kafkajs";
import type { Consumption } from "../fenced/consumption.ts";
import { byTopic } from "../fenced/source.ts";

/** Leaves the partitions that are full out of one consumer's fetches. */
export function trimFetches(cluster: Cluster, plan: Consumption<KafkaMessage>["planFetch"]): void {
  const wrapped = new WeakSet<Broker>();
  const find = cluster.findBroker.bind(cluster);
  cluster.findBroker = async (node) => {
    const broker = await find(node);
    if (wrapped.has(broker)) return broker;
    wrapped.add(broker);
    const fetch = broker.fetch.bind(broker);
    broker.fetch = async (request) => {
      const { partitions, mayWait } = await plan(
        request.topics.flatMap(({ topic, partitions }) =>
          partitions.map((partition) => ({ ...partition, topic }))
        ),
      );
      if (partitions.length === 0) return { responses: [] };
      const topics = byTopic(partitions, (partition) => partition);
      return fetch({ ...request, topics, maxWaitTime: mayWait ? request.maxWaitTime : 0 });
    };
    return broker;
  };
}
