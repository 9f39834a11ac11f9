import { join } from "node:path";

/** Where `deno task oracle` keeps what Java answered, one case a line. */
export function vectorsPath(name: string): string {
  return join(import.meta.dirname!, "vectors", `${name}.jsonl`);
}

export function readVectors<Vector>(name: string): Vector[] {
  const lines = Deno.readTextFileSync(vectorsPath(name)).trimEnd().split("\n");
  return lines.map((line) => JSON.parse(line));
}
