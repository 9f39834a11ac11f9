import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { capture, DENO } from "../command.ts";
import { readJson, temporaryFolder, writeJson } from "../files.ts";
import { ROOT } from "../paths.ts";
import { importedPackages } from "./imports.ts";
import { completeManifest } from "./manifest.ts";
import { type Package, readPackages } from "./packages.ts";
import { inDependencyOrder } from "./plan.ts";
import type { Destination } from "./rewrite.ts";

export const DIST: string = join(ROOT, "dist");

export interface Tarball {
  name: string;
  version: string;
  path: string;
}

/** Writes a staged package's JavaScript, types, README and licence into `output`. */
export async function compile(workspace: string, pkg: Package, output: string): Promise<void> {
  const archive = "compiled.tgz";
  mkdirSync(output, { recursive: true });
  // Source maps would carry this machine's paths.
  await capture(DENO, ["pack", "--no-source-maps", "--allow-dirty", "-o", join(output, archive)], {
    cwd: join(workspace, pkg.folder),
  });
  await capture("tar", ["-xzf", archive, "--strip-components=1"], { cwd: output });
  rmSync(join(output, archive));
}

/** Makes dist/ hold one npm tarball for each staged package. Dependencies come first. */
export async function writeTarballs(
  workspace: string,
  { repository }: Destination,
): Promise<Tarball[]> {
  rmSync(DIST, { recursive: true, force: true });
  mkdirSync(DIST);

  const tarballs = [];
  for (const pkg of readPackages(workspace)) {
    using output = temporaryFolder();
    await compile(workspace, pkg, output.path);

    const imported = await importedPackages(workspace, pkg);
    const manifest = join(output.path, "package.json");
    writeJson(manifest, completeManifest(readJson(manifest), pkg, { imported, repository }));

    await capture("npm", ["pack", "--pack-destination", DIST], { cwd: output.path });
    const { name, version } = pkg;
    const path = join(DIST, `${name.slice(1).replace("/", "-")}-${version}.tgz`);
    tarballs.push({ name, version, path, imported });
  }
  return inDependencyOrder(tarballs);
}
