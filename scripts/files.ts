import { mkdirSync } from "node:fs";
import { dirname } from "node:path";

export function readJson<T>(path: string): T {
  return JSON.parse(Deno.readTextFileSync(path));
}

/** Writes a file, making its folder if need be. */
export function writeText(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, text);
}

export function writeJson(path: string, value: unknown): void {
  writeText(path, `${JSON.stringify(value, null, 2)}\n`);
}

/** A folder that is removed with its contents when its `using` scope ends. */
export type TemporaryFolder = Disposable & { path: string };

export function temporaryFolder(parent?: string): TemporaryFolder {
  return removedAtScopeEnd(Deno.makeTempDirSync({ dir: parent, prefix: "fenceline-" }));
}

export function removedAtScopeEnd(path: string): TemporaryFolder {
  return { path, [Symbol.dispose]: (): void => Deno.removeSync(path, { recursive: true }) };
}
