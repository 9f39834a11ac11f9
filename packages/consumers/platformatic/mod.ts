/**
 * Java's assignment strategies, and fenced consumption, for `@platformatic/kafka`.
 *
 * @module
 */
export { cooperativeSticky, range, roundRobin, sticky } from "@fenceline/assignors";
export { type AssignmentOptions, assignWith } from "./assign_with.ts";
