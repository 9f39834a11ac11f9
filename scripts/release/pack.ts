// `deno task pack`: writes one npm tarball a package to dist/.
import { relative } from "node:path";
import { checkoutFiles } from "../checkout.ts";
import { runScript } from "../command.ts";
import { readFlags } from "../edge/flags.ts";
import { ROOT } from "../paths.ts";
import { writeTarballs } from "./build.ts";
import { DESTINATION_OPTIONS, DESTINATION_USAGE, parseDestination } from "./rewrite.ts";
import { stage } from "./stage.ts";

const USAGE = `Usage: deno task pack [OPTIONS]

Writes one npm tarball a package to dist/.

${DESTINATION_USAGE}`;

await runScript(async () => {
  const destination = parseDestination(readFlags(USAGE, DESTINATION_OPTIONS));

  using workspace = stage(checkoutFiles(), destination);
  for (const { path } of await writeTarballs(workspace.path, destination)) {
    console.log(relative(ROOT, path));
  }
});
