// deno task bench:edge [--only TEXT] [--rounds N]
import { parseArgs } from "node:util";
import { runScript } from "../../command.ts";
import { machine } from "../report.ts";
import { compareThroughput } from "./throughput.ts";
import { SCENARIOS } from "./workload.ts";

await runScript(async () => {
  const { values: { only = "", rounds = "9" } } = parseArgs({
    options: { only: { type: "string" }, rounds: { type: "string" } },
  });
  console.log(`${machine()}\n`);
  const scenarios = SCENARIOS.filter(({ label, batchSize }) => `${label} ${batchSize}`.match(only));
  console.log(await compareThroughput(scenarios, Number(rounds)));
});
