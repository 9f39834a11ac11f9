import { join, resolve } from "node:path";

/** The root of the checkout. */
export const ROOT: string = resolve(import.meta.dirname!, "..");

/** Downloads and build output that git ignores. */
export const CACHE: string = join(ROOT, ".cache");
