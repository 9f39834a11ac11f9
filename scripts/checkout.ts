import { cpSync, globSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { ROOT } from "./paths.ts";

/**
 * The checkout's own files, committed or not, as sorted POSIX paths from its root. Hidden and
 * ignored files are left out. Git is not asked, because an archive of the project has no history.
 */
export function checkoutFiles(): string[] {
  const exclude = Deno.readTextFileSync(join(ROOT, ".gitignore"))
    .split(/\r?\n/)
    .filter((line) => line.endsWith("/"))
    .map((folder) => `**/${folder.slice(0, -1)}`);
  return globSync("**", { cwd: ROOT, exclude })
    .filter((path) => statSync(join(ROOT, path)).isFile())
    .map((path) => path.replaceAll(sep, "/"))
    .sort();
}

/** Copies the checkout, as it is now, into `folder`. */
export function copyCheckout(folder: string): void {
  for (const path of [".gitignore", ...checkoutFiles()]) {
    cpSync(join(ROOT, path), join(folder, path));
  }
}
