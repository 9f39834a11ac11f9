import { markdownTable } from "../report.ts";
import { oursOnDeno, oursOnNode } from "./contenders.ts";
import { Driver, show } from "./driver.ts";
import { type Plan, required } from "./plan.ts";
import { Workload } from "./workload.ts";

const HEAP_MB = 512;
const MILLION_PARTITION_SHAPES = ["large", "one-topic"];

/** Whether a million partitions fit in a small heap, along with the input and the result. */
export async function heapReport({ subjects, jobs, folder }: Plan): Promise<string> {
  const node = await oursOnNode(folder, HEAP_MB);
  const lines: string[][] = [];
  for (const subject of subjects.filter(({ name }) => MILLION_PARTITION_SHAPES.includes(name))) {
    for (const job of jobs) {
      const workload = new Workload(job, subject, folder);
      const line = [subject.name, job.name];
      for (const contender of [oursOnDeno(HEAP_MB), node]) {
        await using driver = new Driver(contender);
        const outcome = required(await driver.first(workload));
        line.push(typeof outcome === "number" ? "fits" : show(outcome));
      }
      lines.push(line);
    }
  }
  const table = markdownTable(["shape", "job", "on Deno", node.name], lines, 2);
  return `## A million partitions in a heap of ${HEAP_MB} MB\n\n${table}`;
}
