/**
 * Java's assignment strategies, and fenced consumption, for kafkajs.
 *
 * @module
 */
export { type Strategy, strategyFor } from "./assigner.ts";
export { cooperativeSticky, range, roundRobin, roundRobinBridge, sticky } from "./strategies.ts";
