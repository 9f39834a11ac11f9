// `deno task check`: the source type-checks, and the packages are documented and fit to publish.
import { join } from "node:path";
import { checkoutFiles } from "./checkout.ts";
import { DENO, run, runScript } from "./command.ts";
import { ROOT } from "./paths.ts";
import { readPackages } from "./release/packages.ts";

const TEST_CODE = /_(test|e2e)\.ts$|\/testing\//;

await runScript(async () => {
  const source = checkoutFiles().filter((path) => path.endsWith(".ts") && !TEST_CODE.test(path));
  await run(DENO, ["check", "--quiet", ...source], { cwd: ROOT });

  for (const { folder, exports } of readPackages(ROOT)) {
    const entries = Object.values(exports).map((entry) => join(folder, entry));
    await run(DENO, ["doc", "--lint", "--quiet", ...entries], { cwd: ROOT });
  }

  await run(DENO, ["publish", "--dry-run", "--allow-dirty", "--quiet"], { cwd: ROOT });
  console.log(`Checked ${source.length} source files, the packages' docs and their publishing.`);
});
