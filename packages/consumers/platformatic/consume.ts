import {
  type Consumer,
  type DeserializationErrorHandler,
  kOptions,
  type Message,
} from "@platformatic/kafka";
import { checkTopics, invalid, settingsFrom } from "../fenced/settings.ts";
import type { FencedConsumer, FencingOptions } from "../fenced/types.ts";
import { PlatformaticSource } from "./source.ts";

// `deno doc` cannot link to another package's types.
/** @ignore */ type ClientMessage<K, V, HK, HV> = Message<K, V, HK, HV>;
/** @ignore */ type Client<K, V, HK, HV> = Consumer<K, V, HK, HV>;
/** @ignore */ type OnDeserializationError = DeserializationErrorHandler;

/** The client's message, less `commit`, which would bypass the fence. */
export type FencedMessage<Key, Value, HeaderKey, HeaderValue> = Omit<
  ClientMessage<Key, Value, HeaderKey, HeaderValue>,
  "commit"
>;

/** What to consume, and how. Deserializers and fetch sizes are options of the `Consumer`. */
export interface ConsumeOptions<Key, Value, HeaderKey, HeaderValue>
  extends FencingOptions<FencedMessage<Key, Value, HeaderKey, HeaderValue>> {
  /** The topics to subscribe to. */
  topics: readonly string[];
  /** The client's option. Without it, a message that cannot be read is reported and retried. */
  onDeserializationError?: OnDeserializationError;
}

/**
 * Runs a new `Consumer` so that it commits only what was acked while it held the partition, under
 * either group protocol. Its `autocommit` is ignored, and `stop` closes it.
 *
 * @throws {TypeError | RangeError} if an option is wrong. Later failures reject `done`.
 *
 * @example
 * ```ts ignore
 * import { consumeFenced } from "@fenceline/consumers/platformatic";
 * import { Consumer, stringDeserializers } from "@platformatic/kafka";
 *
 * const client = new Consumer({
 *   clientId: "billing-1",
 *   groupId: "billing",
 *   bootstrapBrokers: ["localhost:9092"],
 *   deserializers: stringDeserializers,
 * });
 * const consumer = consumeFenced(client, {
 *   topics: ["orders"],
 *   handler: ({ message, delivery }) => console.log(delivery, message.value),
 * });
 * await consumer.done;
 * ```
 */
export function consumeFenced<Key, Value, HeaderKey, HeaderValue>(
  client: Client<Key, Value, HeaderKey, HeaderValue>,
  options: ConsumeOptions<Key, Value, HeaderKey, HeaderValue>,
): FencedConsumer {
  if (!client?.[kOptions] || client.type !== "consumer") {
    throw new TypeError(
      "consumeFenced takes a Consumer, from the same copy of @platformatic/kafka",
    );
  }
  if (client.closed || client.memberId !== null || client.topics.size > 0) {
    throw new TypeError("consumeFenced takes a new Consumer, but this one has been used");
  }
  checkTopics(options);
  const { topics, onDeserializationError, ...fencing } = options;
  if (onDeserializationError !== undefined && typeof onDeserializationError !== "function") {
    throw invalid("onDeserializationError", "a function", onDeserializationError);
  }
  const subscription = { topics: [...new Set(topics)], onDeserializationError };
  // Nothing below looks inside a message, so it need not know what the deserializers make.
  const settings = settingsFrom(fencing as FencingOptions<unknown>);
  return new PlatformaticSource(client as Consumer, subscription, settings).consumption.consumer;
}
