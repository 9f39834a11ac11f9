// `deno task release`: publishes every package to JSR and npm. See docs/releasing.md.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { capture, runScript } from "../command.ts";
import { readFlags } from "../edge/flags.ts";
import { readJson } from "../files.ts";
import { ROOT } from "../paths.ts";
import { type Tarball, writeTarballs } from "./build.ts";
import { type Package, readPackages } from "./packages.ts";
import { objections } from "./plan.ts";
import { checkForJsr, isOnNpm, publishToJsr, publishToNpm } from "./registries.ts";
import { DESTINATION_OPTIONS, DESTINATION_USAGE, parseDestination } from "./rewrite.ts";
import { stage } from "./stage.ts";

const USAGE = `Usage: deno task release [OPTIONS]

Publishes every package to JSR and npm, and skips those that are already out.

  --dry-run               make every check, and publish nothing
  --expect-version X.Y.Z  refuse any other version
${DESTINATION_USAGE}`;

await runScript(async () => {
  const flags = readFlags(USAGE, {
    ...DESTINATION_OPTIONS,
    "dry-run": { type: "boolean" },
    "expect-version": { type: "string" },
  });
  const destination = parseDestination(flags);
  await refuseUnfitCheckout(flags["expect-version"]);

  // A published version is final, so whatever can fail here does so before the first upload.
  using workspace = stage(await git("ls-files"), destination);
  await checkForJsr(workspace.path);
  const tarballs = await writeTarballs(workspace.path, destination);
  const notOnNpm = await missingFromNpm(tarballs);

  if (flags["dry-run"]) {
    console.log(`JSR: would publish, unless already out, ${list(tarballs)}`);
    console.log(`npm: would publish ${list(notOnNpm)}`);
    return console.log("Dry run: nothing was published.");
  }
  try {
    await publishToJsr(workspace.path);
    for (const tarball of notOnNpm) await publishToNpm(tarball);
  } catch (error) {
    console.error("The release is incomplete. Run it again: it skips what is already out.");
    throw error;
  }
  console.log(`On JSR and npm: ${list(tarballs)}`);
});

async function refuseUnfitCheckout(expectedVersion?: string): Promise<void> {
  const changelog = join(ROOT, "CHANGELOG.md");
  const found = objections({
    // The root package.json is what an install from git gives.
    packages: [...readPackages(ROOT), readJson<Package>(join(ROOT, "package.json"))],
    changelog: existsSync(changelog) ? Deno.readTextFileSync(changelog) : "",
    uncommitted: await git("status", "--porcelain", "--untracked-files=normal"),
    expectedVersion,
  });
  if (found.length > 0) throw new Error(["cannot release, because", ...found].join("\n  - "));
}

async function missingFromNpm(tarballs: Tarball[]): Promise<Tarball[]> {
  const missing = [];
  for (const tarball of tarballs) {
    if (await isOnNpm(tarball)) console.log(`npm: skipping ${list([tarball])}, already out`);
    else missing.push(tarball);
  }
  return missing;
}

async function git(command: string, ...args: string[]): Promise<string[]> {
  const output = await capture("git", [command, "-z", ...args], { cwd: ROOT });
  return output.split("\0").filter((entry) => entry !== "");
}

function list(tarballs: Tarball[]): string {
  return tarballs.map(({ name, version }) => `${name}@${version}`).join(", ") || "nothing";
}
