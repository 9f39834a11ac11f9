/**
 * Calls a fence that runs at the edge. `FenceClient` has the methods of `Fence`, over HTTP.
 *
 * @module
 */
export type * from "../types.ts";
export { FenceClient } from "./client.ts";
export {
  FenceAuthError,
  FenceError,
  type FenceErrorDetails,
  FencePartialError,
  FenceReplyError,
  FenceRequestError,
  FenceTimeoutError,
  FenceUnavailableError,
} from "./errors.ts";
export type { CallOptions, FenceClientOptions, TokenSource } from "./options.ts";
