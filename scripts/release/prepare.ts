// Run by npm on an install from git, which gives one package: builds ours as its subpaths.
import { globSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { checkoutFiles } from "../checkout.ts";
import { runScript } from "../command.ts";
import { compile, DIST } from "./build.ts";
import { readPackages } from "./packages.ts";
import { rescope, SOURCE_SCOPE } from "./rewrite.ts";
import { stage } from "./stage.ts";

const NAME = "fenceline";
const OUTPUT = join(DIST, NAME);

await runScript(async () => {
  using workspace = stage(checkoutFiles(), { scope: SOURCE_SCOPE });

  rmSync(OUTPUT, { recursive: true, force: true });
  for (const pkg of readPackages(workspace.path)) {
    const output = join(OUTPUT, basename(pkg.name));
    await compile(workspace.path, pkg, output);
    // Without its own manifest the folder is part of the root package, which may import itself.
    rmSync(join(output, "package.json"));
  }

  for (const file of globSync("**/*.{js,ts}", { cwd: OUTPUT })) {
    const path = join(OUTPUT, file);
    Deno.writeTextFileSync(path, rescope(Deno.readTextFileSync(path), NAME));
  }
});
