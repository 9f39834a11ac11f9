// deno task test:kafka [FILE...] [OPTION...]
// Runs the scenarios on a real broker: those in the files given, or all. Options go to `deno test`,
// such as `--filter sticky`. With FENCELINE_KAFKA set to host:port, it uses the broker there.
import { globSync } from "node:fs";
import { join } from "node:path";
import { DENO } from "../command.ts";
import { startBroker } from "./broker.ts";
import { ADDRESS_VARIABLE } from "./scenario.ts";

async function runScenarios(address: string): Promise<number> {
  const namesFiles = Deno.args.some((arg) => arg.endsWith(".ts"));
  const files = namesFiles ? [] : globSync(join(import.meta.dirname!, "**/*_e2e.ts")).sort();
  const { code } = await new Deno.Command(DENO, {
    args: ["test", "-A", ...files, ...Deno.args],
    env: { [ADDRESS_VARIABLE]: address, KAFKAJS_NO_PARTITIONER_WARNING: "1" },
  }).spawn().status;
  return code;
}

const running = Deno.env.get(ADDRESS_VARIABLE);
if (running) {
  Deno.exitCode = await runScenarios(running);
} else {
  await using broker = await startBroker();
  Deno.exitCode = await runScenarios(broker.address);
}
