import { markdownTable } from "../report.ts";
import { oursOnDeno, oursOnNode } from "./contenders.ts";
import { Driver, show } from "./driver.ts";
import { type Plan, required } from "./plan.ts";
import { Workload } from "./workload.ts";

/** A leader assigns seldom, so the first call of a new process is the one that a group waits for. */
export async function coldReport({ subjects, jobs, folder }: Plan): Promise<string> {
  const contenders = [oursOnDeno(), await oursOnNode(folder)];
  const lines: string[][] = [];
  for (const subject of subjects) {
    const line = [subject.name];
    for (const job of jobs) {
      const workload = new Workload(job, subject, folder);
      const cells: string[] = [];
      for (const contender of contenders) {
        await using driver = new Driver(contender);
        cells.push(show(required(await driver.first(workload))));
      }
      line.push(cells.join(" / "));
    }
    lines.push(line);
  }
  const table = markdownTable(["shape", ...jobs.map(({ name }) => name)], lines);
  return `## The first call of a process, ms on Deno / ${contenders[1].name}\n\n${table}`;
}
