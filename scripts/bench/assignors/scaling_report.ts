import { figure, markdownTable } from "../report.ts";
import { oursOnDeno, oursOnNode } from "./contenders.ts";
import { Driver, type Outcome, show } from "./driver.ts";
import type { Job } from "./jobs.ts";
import { type Plan, required } from "./plan.ts";
import { SCALED_SHAPES, type Shape } from "./shapes.ts";
import { subjectOf, Workload } from "./workload.ts";

/** Each makes ten times the subscriptions, the claims and the result. */
const GROWTHS: Record<string, (shape: Shape) => Shape> = {
  "topics": (shape) => ({ ...shape, topics: 10 * shape.topics }),
  "members and partitions": (shape) => ({
    ...shape,
    members: 10 * shape.members,
    partitions: 10 * Number(shape.partitions),
  }),
};

/** Nothing is freed during a call, so the heap grows by all that the call allocates. */
const NO_COLLECTION = [
  "--min-semi-space-size=512",
  "--max-semi-space-size=512",
  // Otherwise the buffers of earlier calls are still being freed in the background.
  "--no-concurrent-array-buffer-sweeping",
];

/** What ten times the input does to the time of a warm call and to the memory that it allocates. */
export async function scalingReport({ subjects, jobs, seed, folder }: Plan): Promise<string> {
  await using timer = new Driver(oursOnDeno());
  await using scales = new Driver(await oursOnNode(folder, undefined, NO_COLLECTION));

  async function cost(shape: Shape, job: Job): Promise<Outcome[]> {
    const workload = new Workload(job, subjectOf(shape, seed), folder);
    return [await timer.warm(workload), await scales.weight(workload)].map(required);
  }

  const lines: string[][] = [];
  for (const shape of SCALED_SHAPES) {
    if (!subjects.some(({ name }) => name === shape.name)) continue;
    for (const job of jobs) {
      const base = await cost(shape, job);
      const line = [shape.name, job.name, base.map(show).join(" / ")];
      for (const grow of Object.values(GROWTHS)) {
        const grown = await cost(grow(shape), job);
        line.push(grown.map((outcome, i) => growth(base[i], outcome)).join(" / "));
      }
      lines.push(line);
    }
  }
  const header = ["shape", "job", "ms / MB", ...Object.keys(GROWTHS).map((what) => `10x ${what}`)];
  const title = "## Ten times the input, from 200, 100 × 100: time / memory allocated";
  return `${title}\n\n${markdownTable(header, lines, 2)}`;
}

function growth(before: Outcome, after: Outcome): string {
  const isMeasured = typeof before === "number" && typeof after === "number";
  return isMeasured ? `${figure(after / before)}x` : show(after);
}
