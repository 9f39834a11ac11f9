// Packages are built from a copy, in which each stands alone: it has the licence, a README that
// works outside the repository, and the scope that it is published under.
import { hash } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  readJson,
  removedAtScopeEnd,
  type TemporaryFolder,
  writeJson,
  writeText,
} from "../files.ts";
import { ROOT } from "../paths.ts";
import { readPackages } from "./packages.ts";
import { type Destination, detachReadme, rescope } from "./rewrite.ts";

// Outside the checkout, so that nothing in it is within reach. The same for every run, because
// Deno remembers type checks by path, and those are most of the work.
const WORKSPACE = join(tmpdir(), `fenceline-stage-${hash("sha256", ROOT).slice(0, 12)}`);

/** A Deno workspace of the packages alone, made from those of the checkout's `files` that are theirs. */
export function stage(files: string[], destination: Destination): TemporaryFolder {
  const packages = readPackages(ROOT);
  const lacking = packages.find(({ folder }) => !files.includes(`${folder}/README.md`));
  if (lacking) throw new Error(`${lacking.folder} has no README.md`);

  rmSync(WORKSPACE, { recursive: true, force: true });
  // Fails if someone else has just made it.
  mkdirSync(WORKSPACE, { mode: 0o700 });
  const read = (path: string): string => Deno.readTextFileSync(join(ROOT, path));
  const write = (path: string, text: string): void => writeText(join(WORKSPACE, path), text);

  for (const pkg of packages) {
    const readme = `${pkg.folder}/README.md`;
    for (const path of files.filter((path) => path.startsWith(`${pkg.folder}/`))) {
      const text = path === readme ? detachReadme(read(path), pkg, destination) : read(path);
      write(path, rescope(text, destination.scope));
    }
    write(`${pkg.folder}/LICENSE`, read("LICENSE"));
  }

  // The root's imports are left out, so a package that leans on one fails here, not for a user.
  const { compilerOptions } = readJson<{ compilerOptions?: unknown }>(join(ROOT, "deno.json"));
  writeJson(join(WORKSPACE, "deno.json"), {
    workspace: packages.map(({ folder }) => folder),
    compilerOptions,
  });
  write("deno.lock", read("deno.lock"));
  return removedAtScopeEnd(WORKSPACE);
}
