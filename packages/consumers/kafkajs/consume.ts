import type { Consumer, ConsumerConfig, Kafka, KafkaMessage } from "kafkajs";
import { checkTopics, invalid, settingsFrom } from "../fenced/settings.ts";
import type { FencedConsumer, FencingOptions } from "../fenced/types.ts";
import { KafkajsSource } from "./source.ts";

// `deno doc` cannot link to another package's types.
/** @ignore */ type KafkajsMessage = KafkaMessage;
/** @ignore */ type KafkajsConfig = ConsumerConfig;
/** @ignore */ type KafkajsInstance = Pick<Kafka, "consumer">;
/** @ignore */ type KafkajsClient = Consumer;

/** What to consume, and how. */
export interface ConsumeOptions extends FencingOptions<KafkajsMessage> {
  /** The topics to subscribe to. */
  topics: readonly (string | RegExp)[];
}

/** A running consumer. */
export interface KafkajsConsumer extends FencedConsumer {
  /** The parts of the kafkajs consumer that are safe to use beside fencing. */
  readonly client: Pick<KafkajsClient, "on" | "events" | "describeGroup" | "logger">;
}

/**
 * Starts a consumer that commits only what was acked while it held the partition. `config` is what
 * `kafka.consumer` takes; its `partitionAssigners` default to `[roundRobin, roundRobinBridge]`.
 *
 * @throws {TypeError | RangeError} if an option is wrong. Later failures reject `done`.
 *
 * @example
 * ```ts ignore
 * import { consumeFenced, sticky } from "@fenceline/consumers/kafkajs";
 * import { Kafka } from "kafkajs";
 *
 * const kafka = new Kafka({ brokers: ["localhost:9092"] });
 * const consumer = consumeFenced(kafka, { groupId: "billing", partitionAssigners: [sticky] }, {
 *   topics: ["orders"],
 *   handler: ({ message, delivery }) => console.log(delivery, message.value?.toString()),
 * });
 * await consumer.done;
 * ```
 */
export function consumeFenced(
  kafka: KafkajsInstance,
  config: KafkajsConfig,
  options: ConsumeOptions,
): KafkajsConsumer {
  if (typeof kafka?.consumer !== "function") {
    throw new TypeError("consumeFenced takes the Kafka instance, and makes the consumer itself");
  }
  checkTopics(options, { patterns: true });
  if (typeof config !== "object" || config === null) {
    throw invalid("the second argument", "a consumer's config, with `groupId`", config);
  }
  const { topics, ...fencing } = options;
  const source = new KafkajsSource(kafka, config, [...topics], settingsFrom(fencing));
  return { ...source.consumption.consumer, client: source.client };
}
