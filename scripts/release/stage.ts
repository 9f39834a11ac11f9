// Packages are built from a copy, in which each stands alone: it has the licence, a README that
// works outside the repository, and the scope that it is published under.
import { join } from "node:path";
import { readJson, writeJson, writeText } from "../files.ts";
import { ROOT } from "../paths.ts";
import { readPackages } from "./packages.ts";
import { type Destination, detachReadme, rescope } from "./rewrite.ts";

/** Makes `workspace` a Deno workspace of the packages alone, from those of `files` that are theirs. */
export function stage(workspace: string, files: string[], destination: Destination): void {
  const read = (path: string): string => Deno.readTextFileSync(join(ROOT, path));
  const write = (path: string, text: string): void => writeText(join(workspace, path), text);

  const packages = readPackages(ROOT);
  for (const pkg of packages) {
    const readme = `${pkg.folder}/README.md`;
    if (!files.includes(readme)) throw new Error(`${readme} is missing`);

    for (const path of files.filter((path) => path.startsWith(`${pkg.folder}/`))) {
      const text = path === readme ? detachReadme(read(path), pkg, destination) : read(path);
      write(path, rescope(text, destination.scope));
    }
    write(`${pkg.folder}/LICENSE`, read("LICENSE"));
  }

  // The root's imports are left out, so a package that leans on one fails here, not for a user.
  const { compilerOptions } = readJson<{ compilerOptions?: unknown }>(join(ROOT, "deno.json"));
  writeJson(join(workspace, "deno.json"), {
    workspace: packages.map(({ folder }) => folder),
    compilerOptions,
  });
  write("deno.lock", read("deno.lock"));
}
