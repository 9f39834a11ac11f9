import { Buffer } from "node:buffer";
import type { KafkaMessage } from "kafkajs";

/**
 * Gives a message its own bytes. kafkajs's are views of the whole response, so each small message
 * that waited on a stuck partition would keep megabytes of other partitions' alive.
 */
export function detach(message: KafkaMessage): void {
  message.key &&= Buffer.from(message.key);
  message.value &&= Buffer.from(message.value);
  const { headers } = message;
  for (const name in headers) {
    const values = headers[name];
    headers[name] = Array.isArray(values) ? values.map(copy) : copy(values);
  }
}

/** The bytes in a message's key, value and headers. */
export function sizeOf({ key, value, headers }: KafkaMessage): number {
  let bytes = (key?.length ?? 0) + (value?.length ?? 0);
  for (const name in headers) {
    for (const value of [headers[name]].flat()) bytes += name.length + (value?.length ?? 0);
  }
  return bytes;
}

function copy<Value>(value: Value): Value | Buffer {
  return value instanceof Uint8Array ? Buffer.from(value) : value;
}
