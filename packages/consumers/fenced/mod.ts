// What both clients' entry points export of the core.
export { ConsumeError, type ConsumeErrorDetails, type ConsumeErrorKind } from "./consume_error.ts";
export type { Ack, Delivery, FencedConsumer, FencingOptions, Job, SeekTarget } from "./types.ts";
