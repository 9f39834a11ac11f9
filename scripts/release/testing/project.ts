import { assert, assertEquals } from "@std/assert";
import { delimiter, dirname, join } from "node:path";
import { attempt, capture, DENO } from "../../command.ts";
import { temporaryFolder, writeJson, writeText } from "../../files.ts";
import { ROOT } from "../../paths.ts";
import { readPackages } from "../packages.ts";
import { rescope, SOURCE_SCOPE } from "../rewrite.ts";
import { BUN, NODE_CURRENT, TSC } from "./tools.ts";

/** The programs in ./programs. */
export const PROGRAMS = ["core", "kafkajs", "platformatic"] as const;
export type Program = typeof PROGRAMS[number];

/** The Kafka clients, as `name@range`. */
export const CLIENTS: string[] = readPackages(ROOT)
  .flatMap(({ imports = {} }) => Object.values(imports))
  .map((specifier) => specifier.replace("npm:", ""));

/** A user's project, outside the checkout. Each program is there as ESM (.mts) and CommonJS (.cts). */
export class Project implements Disposable {
  readonly #folder = temporaryFolder();
  readonly path: string = this.#folder.path;

  /** `scope` is what the programs import the packages under. */
  constructor(scope: string = SOURCE_SCOPE, private readonly env: Record<string, string> = {}) {
    for (const program of PROGRAMS) {
      const source = Deno.readTextFileSync(join(import.meta.dirname!, `programs/${program}.ts`));
      for (const extension of ["mts", "cts"]) {
        this.write(`${program}.${extension}`, rescope(source, scope));
      }
    }
  }

  write(path: string, text: string): void {
    writeText(join(this.path, path), text);
  }

  run(command: string, ...args: string[]): Promise<string> {
    return capture(command, args, { cwd: this.path, env: this.env });
  }

  async npmInstall(...args: string[]): Promise<void> {
    // Without one, npm would install into any project above the temporary folder.
    await this.run("npm", "init", "--yes");
    await this.run("npm", "install", "--prefer-offline", ...args);
  }

  async bunAdd(...args: string[]): Promise<void> {
    // Bun runs a package's `npx` as `bun x`, which it looks for on the PATH.
    const PATH = dirname(BUN) + delimiter + Deno.env.get("PATH");
    await capture(BUN, ["add", ...args], { cwd: this.path, env: { ...this.env, PATH } });
  }

  async denoAdd(...specifiers: string[]): Promise<void> {
    this.write("deno.json", "{}");
    await this.run(DENO, "add", ...specifiers);
  }

  /** Compiles `files` under strict settings, declarations included, to .mjs and .cjs beside them. */
  async compile(files: string[], options: object = {}, tsc: string = TSC): Promise<void> {
    writeJson(join(this.path, "strict.json"), {
      files,
      compilerOptions: {
        strict: true,
        skipLibCheck: false,
        module: "nodenext",
        target: "es2022",
        lib: ["es2022"],
        types: ["node"],
        ...options,
      },
    });
    // Deno would obey a file named tsconfig.json.
    const { success, stdout, stderr } = await attempt(NODE_CURRENT, [tsc, "-p", "strict.json"], {
      cwd: this.path,
    });
    const errors = (stdout + stderr).trim().split(/\n(?=\S)/);
    // That client's own declarations do not pass.
    const ours = errors.filter((error) => !error.startsWith("node_modules/@platformatic/kafka/"));
    assert(success || ours.length === 0, ours.join("\n"));
  }

  /** Asserts that each file runs to its end with `command`. */
  async assertRuns([command, ...args]: string[], files: string[]): Promise<void> {
    for (const file of files) assertEquals(await this.run(command, ...args, file), "ok\n", file);
  }

  async assertDenoChecksAndRuns(): Promise<void> {
    const files = filesOf(PROGRAMS, "mts");
    await this.run(DENO, "check", ...files);
    await this.assertRuns([DENO, "run", "-A"], files);
  }

  [Symbol.dispose](): void {
    this.#folder[Symbol.dispose]();
  }
}

/** Each of `programs` with each of `extensions`. */
export function filesOf(programs: readonly Program[], ...extensions: string[]): string[] {
  return programs.flatMap((program) => extensions.map((extension) => `${program}.${extension}`));
}
