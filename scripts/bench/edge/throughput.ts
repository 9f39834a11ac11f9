import { join } from "node:path";
import { startWorker } from "../../edge/workerd.ts";
import { figure, markdownTable } from "../report.ts";
import { median, percentile } from "../statistics.ts";
import { edgeContender } from "./edge_contender.ts";
import { fenceContender } from "./fence_contender.ts";
import { CONNECTIONS } from "./load.ts";
import { redisContender } from "./redis_contender.ts";
import { type Contender, type Scenario, timeRound, type Timing } from "./workload.ts";

const WARM_UP_ROUNDS = 3;

/** Times each scenario on every contender, and gives a Markdown table. */
export async function compareThroughput(
  scenarios: readonly Scenario[],
  rounds: number,
): Promise<string> {
  await using redis = await redisContender();
  await using edge = await edgeContender("Fenceline", await startWorker());
  const entry = join(import.meta.dirname!, "plain_worker.ts");
  await using plain = await edgeContender("plain design", await startWorker({ entry }));
  const contenders = [edge, plain, redis, fenceContender()];

  const rows: string[][] = [];
  for (const scenario of scenarios) {
    const timings = await timeInTurn(contenders, scenario, rounds);
    const rates = timings.map((rounds) =>
      median(rounds.map((round) => round.latenciesMs.length / round.elapsedMs)) *
      scenario.batchSize * 1000
    );
    contenders.forEach(({ name }, index) => {
      const latencies = timings[index].flatMap(({ latenciesMs }) => latenciesMs);
      rows.push([
        index === 0 ? `${scenario.label}, ${figure(scenario.batchSize)} a batch` : "",
        name,
        figure(rates[index]),
        figure(percentile(latencies, 0.5)),
        figure(percentile(latencies, 0.99)),
        name === plain.name || name === redis.name
          ? `${(rates[0] / rates[index]).toFixed(2)}x`
          : "",
      ]);
    });
  }
  const header = ["scenario", "fence", "items/s", "p50 ms", "p99 ms", "Fenceline against it"];
  return `Median of ${rounds} rounds, ${CONNECTIONS} connections.\n\n${
    markdownTable(header, rows, 2)
  }`;
}

/** Contenders take turns round by round, so that a noisy moment falls on all of them. */
async function timeInTurn(
  contenders: readonly Contender[],
  scenario: Scenario,
  rounds: number,
): Promise<Timing[][]> {
  const timings: Timing[][] = contenders.map(() => []);
  for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      const timing = await timeRound(contender, scenario);
      if (round >= 0) timings[index].push(timing);
    }
  }
  return timings;
}
