// `deno task oracle` rewrites the committed vectors from Apache Kafka's Java client.
// `deno task oracle --compare N [--seed S]` checks us against it on N fresh cases of each kind.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { assertAssignsAsJava } from "../../packages/assignors/testing/java_groups.ts";
import { assertCodesAsJava } from "../../packages/assignors/testing/java_wire.ts";
import { vectorsPath } from "../../packages/assignors/testing/vectors.ts";
import { runScript } from "../command.ts";
import { temporaryFolder, writeText } from "../files.ts";
import { compileDriver } from "../java/compile.ts";
import { JsonProcess } from "../json_process.ts";
import { Random } from "../random.ts";
import { groupVector } from "./group_vectors.ts";
import { wireVector } from "./wire_vectors.ts";

const COMMITTED = { seed: 1, count: 500 };

await runScript(async () => {
  const { values: { compare, seed = String(Date.now() % 1e9) } } = parseArgs({
    options: { compare: { type: "string" }, seed: { type: "string" } },
  });
  const fresh = compare === undefined
    ? undefined
    : { count: wholeNumber("--compare", compare), seed: wholeNumber("--seed", seed) };

  using classes = temporaryFolder();
  const source = join(import.meta.dirname!, "Oracle.java");
  await using java = new JsonProcess(await compileDriver(source, classes.path));
  const groups = await generate(groupVector, java, fresh ?? COMMITTED);
  const wire = await generate(wireVector, java, fresh ?? COMMITTED);

  if (fresh) {
    console.log(`Seed ${fresh.seed}`);
    report("groups", groups, assertAssignsAsJava);
    report("wire", wire, assertCodesAsJava);
  } else {
    save("groups", groups);
    save("wire", wire);
  }
});

async function generate<Vector>(
  make: (java: JsonProcess, random: Random) => Promise<Vector>,
  java: JsonProcess,
  { seed, count }: typeof COMMITTED,
): Promise<Vector[]> {
  const random = new Random(seed);
  const vectors: Vector[] = [];
  while (vectors.length < count) vectors.push(await make(java, random));
  return vectors;
}

function save(name: string, vectors: readonly unknown[]): void {
  writeText(vectorsPath(name), vectors.map((vector) => `${JSON.stringify(vector)}\n`).join(""));
  console.log(`Wrote ${vectors.length} vectors to ${vectorsPath(name)}`);
}

/** Counts the cases in which we differ from Java, and shows the smallest. */
function report<Vector>(name: string, vectors: Vector[], check: (vector: Vector) => void): void {
  const differences = vectors.flatMap((vector) => {
    try {
      check(vector);
      return [];
    } catch (error) {
      return [{ json: JSON.stringify(vector), message: (error as Error).message }];
    }
  }).sort((a, b) => a.json.length - b.json.length);
  console.log(`${name}: ${differences.length} of ${vectors.length} differ from Java`);
  if (differences.length === 0) return;
  console.log(`${differences[0].json}\n${differences[0].message}`);
  Deno.exitCode = 1;
}

function wholeNumber(option: string, text: string): number {
  if (!/^\d+$/.test(text)) throw new Error(`${option} must be a whole number, got "${text}"`);
  return Number(text);
}
