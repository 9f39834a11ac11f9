import { figure, markdownTable } from "../report.ts";
import { geometricMean } from "../statistics.ts";
import { type Outcome, show } from "./driver.ts";
import type { Job } from "./jobs.ts";
import { MAIN_SHAPES } from "./shapes.ts";
import type { Subject } from "./workload.ts";

/** One job on one subject. Outcomes are by contender's name, and the first of `ours` is compared. */
export interface Row {
  job: Job;
  subject: Pick<Subject, "name">;
  ours: Map<string, Outcome>;
  peers: Map<string, Outcome>;
}

/** How many times faster we are than the fastest valid peer. If all were cut off, at least that. */
export function speedUp({ ours, peers }: Row): { ratio: number; atLeast: boolean } | undefined {
  const [own] = ours.values();
  const outcomes = [...peers.values()];
  const finished = outcomes.filter((outcome) => typeof outcome === "number");
  if (typeof own !== "number") return undefined;
  if (finished.length > 0) return { ratio: Math.min(...finished) / own, atLeast: false };
  const cutOff = outcomes.find((outcome) => typeof outcome === "object");
  return cutOff && { ratio: cutOff.afterMs / own, atLeast: true };
}

/** A line a subject, a column a contender. All rows are of one job. */
export function comparisonTable(rows: readonly Row[]): string {
  const names = [...new Set(rows.flatMap((row) => [...row.ours.keys(), ...row.peers.keys()]))];
  const lines = rows.map((row) => [
    row.subject.name,
    ...names.map((name) => show(row.ours.get(name) ?? row.peers.get(name))),
    showRatio(speedUp(row)),
  ]);
  return markdownTable(["shape", ...names, "speed-up"], lines);
}

/** For each job and for the sets of jobs that we judge together: the mean and the worst speed-up. */
export function summaryTable(rows: readonly Row[]): string {
  const sets = new Map<string, Row[]>([
    ...Map.groupBy(rows, ({ job }) => job.name),
    ["range, roundrobin and sticky", rows.filter(({ job }) => !job.encoded && !job.rebalance)],
    ["all encoded", rows.filter(({ job }) => job.encoded)],
  ]);
  const lines = [...sets].flatMap(([label, members]) => {
    const rated = members.flatMap((row) => {
      const gain = speedUp(row);
      return gain ? [{ ...gain, shape: row.subject.name }] : [];
    }).sort((a, b) => a.ratio - b.ratio);
    if (rated.length === 0) return [];
    const main = rated.filter(({ shape }) => MAIN_SHAPES.some(({ name }) => name === shape));
    const mean = main.length === 0 ? undefined : {
      ratio: geometricMean(main.map(({ ratio }) => ratio)),
      atLeast: main.some(({ atLeast }) => atLeast),
    };
    return [[label, showRatio(mean), `${showRatio(rated[0])} (${rated[0].shape})`]];
  });
  return markdownTable(["job", "geometric mean, main shapes", "worst, any shape"], lines);
}

function showRatio(gain?: { ratio: number; atLeast: boolean }): string {
  return gain ? `${gain.atLeast ? "over " : ""}${figure(gain.ratio)}x` : "";
}
