// Each registry is reached through its own client, so it is whichever that client is set up for.
import { attempt, DENO, run } from "../command.ts";
import { ROOT } from "../paths.ts";
import type { Tarball } from "./build.ts";
import { distTag } from "./plan.ts";

/** Makes every check that JSR's client can make without the registry. */
export function checkForJsr(workspace: string): Promise<void> {
  return run(DENO, ["publish", "--dry-run", "--allow-dirty", "--quiet"], { cwd: workspace });
}

/** Deno itself goes in dependency order, and skips the versions that are already out. */
export function publishToJsr(workspace: string): Promise<void> {
  // With no token, Deno uses GitHub Actions' identity or opens a browser.
  const token = Deno.env.get("JSR_TOKEN");
  const login = token ? ["--token", token] : [];
  return run(DENO, ["publish", "--allow-dirty", ...login], { cwd: workspace });
}

export async function isOnNpm({ name, version }: Tarball): Promise<boolean> {
  const { success, stdout, stderr } = await attempt("npm", ["view", name, "versions", "--json"], {
    cwd: ROOT,
  });
  // Depending on npm's version, a list may come bare or wrapped in another.
  if (success) return [JSON.parse(stdout || "[]")].flat(2).includes(version);
  if (JSON.parse(stdout || "{}").error?.code === "E404") return false;
  throw new Error(`npm could not say whether ${name}@${version} is out:\n${stderr}`);
}

export function publishToNpm({ path, version }: Tarball): Promise<void> {
  return run("npm", ["publish", path, "--tag", distTag(version)], { cwd: ROOT });
}
