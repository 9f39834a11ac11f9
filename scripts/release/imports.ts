import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { capture, DENO } from "../command.ts";
import type { Package } from "./packages.ts";

interface ModuleGraph {
  modules: { specifier: string; dependencies?: { specifier: string }[] }[];
}

/** The name in a bare specifier: not a path, not `node:fs`, and without any subpath. */
const PACKAGE_NAME = /^(@[^/]+\/)?[^./:][^/:]*(?=\/|$)/;

/** The packages that `pkg`'s published code imports, for values or for types. */
export async function importedPackages(workspace: string, pkg: Package): Promise<string[]> {
  const cwd = join(workspace, pkg.folder);
  const inside = `${pathToFileURL(Deno.realPathSync(cwd))}/`;
  const names = new Set<string>();
  for (const entry of Object.values(pkg.exports)) {
    const graph: ModuleGraph = JSON.parse(await capture(DENO, ["info", "--json", entry], { cwd }));
    const ownModules = graph.modules.filter(({ specifier }) => specifier.startsWith(inside));
    for (const { specifier } of ownModules.flatMap(({ dependencies }) => dependencies ?? [])) {
      const name = PACKAGE_NAME.exec(specifier)?.[0];
      if (name && name !== pkg.name) names.add(name);
    }
  }
  return [...names].sort();
}
