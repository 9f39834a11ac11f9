// `deno task pack`: writes one npm tarball a package to dist/.
import { relative } from "node:path";
import { parseArgs } from "node:util";
import { checkoutFiles } from "../checkout.ts";
import { runScript } from "../command.ts";
import { temporaryFolder } from "../files.ts";
import { ROOT } from "../paths.ts";
import { writeTarballs } from "./build.ts";
import { DESTINATION_OPTIONS, parseDestination } from "./rewrite.ts";
import { stage } from "./stage.ts";

await runScript(async () => {
  const { values } = parseArgs({
    args: Deno.args,
    options: { ...DESTINATION_OPTIONS, help: { type: "boolean", short: "h" } },
  });
  if (values.help) return console.log("usage: deno task pack [--scope NAME] [--repository URL]");
  const destination = parseDestination(values);

  using workspace = temporaryFolder();
  stage(workspace.path, checkoutFiles(), destination);
  for (const { path } of await writeTarballs(workspace.path, destination)) {
    console.log(relative(ROOT, path));
  }
});
