// `deno task test:std [ARGS]`: `deno task test` on JSR's @std packages in place of the stand-ins.
import { join } from "node:path";
import { copyCheckout } from "../checkout.ts";
import { DENO, run, runScript } from "../command.ts";
import { readJson, temporaryFolder, writeJson } from "../files.ts";

await runScript(async () => {
  // Working in a copy leaves the lockfile and node_modules as they are, and gives the derived
  // config to the processes that tests start as well.
  using copy = temporaryFolder();
  copyCheckout(copy.path);

  const configPath = join(copy.path, "deno.json");
  const { links, ...config } = readJson<{ links: string[] }>(configPath);
  writeJson(configPath, config);
  for (const standIn of links) Deno.removeSync(join(copy.path, standIn), { recursive: true });

  await run(DENO, ["task", "test", "--no-lock", ...Deno.args], { cwd: copy.path });
});
