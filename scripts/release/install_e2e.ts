// Installs the packages outside the checkout, in each way that needs no registry of ours.
import {
  assert,
  assertEquals,
  assertFalse,
  assertGreaterOrEqual,
  assertStringIncludes,
} from "@std/assert";
import { existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { capture, DENO } from "../command.ts";
import { codeBlocks, replaceRelativeLinks } from "../docs/markdown.ts";
import { readJson, temporaryFolder } from "../files.ts";
import { ROOT } from "../paths.ts";
import { readPackages } from "./packages.ts";
import { CLIENTS, filesOf, PROGRAMS, Project } from "./testing/project.ts";
import { createRepository } from "./testing/repository.ts";
import { BUN, NODE_20, NODE_CURRENT, TSC_5 } from "./testing/tools.ts";

const NODE_TYPES = "@types/node@20";
// @platformatic/kafka itself needs Node 22.
const ON_NODE_20 = ["core", "kafkajs"] as const;
const PACKAGES = readPackages(ROOT);

Deno.test("from the tarballs", async (t) => {
  using checkout = temporaryFolder();
  await createRepository(checkout.path);
  await capture(DENO, ["task", "pack"], { cwd: checkout.path });
  const dist = join(checkout.path, "dist");
  const tarballs = globSync("*", { cwd: dist }).map((file) => join(dist, file));
  assertEquals(tarballs.length, PACKAGES.length);

  using project = new Project();
  await project.npmInstall(...tarballs, NODE_TYPES);
  const installed = (...path: string[]) => join(project.path, "node_modules", ...path);

  await t.step("each has its README and licence, and no test, source or local path", () => {
    for (const { name } of PACKAGES) {
      const read = (file: string) => Deno.readTextFileSync(installed(name, file));
      assertStringIncludes(read("LICENSE"), "MIT License");
      assertStringIncludes(read("README.md"), name);
      assertEquals(replaceRelativeLinks(read("README.md"), () => "broken"), read("README.md"));
      for (const file of globSync("**/*.*", { cwd: installed(name) })) {
        assert(
          /^(README\.md|package\.json|(?!.*(_test|testing\/)).*\.(js|d\.ts))$/.test(file),
          file,
        );
        assertFalse(/file:\/\/|sourceMappingURL/.test(read(file)), file);
      }
    }
  });

  await t.step("only consumers has dependencies, and its clients are optional peers", () => {
    const needs = (name: string) => {
      const manifest = readJson<Record<string, object>>(installed(name, "package.json"));
      return [manifest.dependencies, manifest.peerDependencies].map((of) => Object.keys(of ?? {}));
    };
    assertEquals(needs("@fenceline/assignors"), [[], []]);
    assertEquals(needs("@fenceline/ack-fencing"), [[], []]);
    const clients = ["@platformatic/kafka", "kafkajs"];
    assertEquals(needs("@fenceline/consumers"), [
      ["@fenceline/ack-fencing", "@fenceline/assignors"],
      clients,
    ]);
    assertEquals(clients.filter((client) => existsSync(installed(client))), []);
  });

  await t.step("Node 20 runs them by import and require, with kafkajs alone", async () => {
    await project.npmInstall(CLIENTS.find((client) => client.startsWith("kafkajs"))!);
    await project.compile(filesOf(ON_NODE_20, "mts", "cts"));
    await project.assertRuns([NODE_20], filesOf(ON_NODE_20, "mjs", "cjs"));
  });

  await t.step("the READMEs' examples need nothing more, and suit `tsc --init`", async () => {
    const examples = PACKAGES
      .flatMap(({ name }) => codeBlocks(Deno.readTextFileSync(installed(name, "README.md"))))
      .filter(({ info }) => info.startsWith("ts"))
      .map((block, index) => ({ ...block, file: `example${index}` }));
    assertGreaterOrEqual(examples.length, PACKAGES.length);
    for (const { file, code } of examples) project.write(`${file}.mts`, code);
    await project.compile(examples.map(({ file }) => `${file}.mts`), {
      noUncheckedIndexedAccess: true,
      exactOptionalPropertyTypes: true,
      verbatimModuleSyntax: true,
    });
    for (const { file, info } of examples) {
      if (info === "ts") await project.run(NODE_20, `${file}.mjs`);
    }
  });

  await t.step("their source calls nothing that Node 20 lacks", async () => {
    const sources = PACKAGES.flatMap(({ name, folder, exports }) =>
      Object.entries(exports)
        .filter(([subpath]) => subpath !== "./platformatic")
        .map(([subpath, file]) =>
          [join(name, subpath), [join(checkout.path, folder, file)]] as const
        )
    );
    await project.compile(sources.flatMap(([, files]) => files), {
      lib: ["es2023", "dom"],
      paths: Object.fromEntries(sources),
      allowImportingTsExtensions: true,
      noEmit: true,
    });
  });

  await t.step("TypeScript 5 finds the types with no setting for `exports`", async () => {
    for (const program of ON_NODE_20) {
      Deno.copyFileSync(join(project.path, `${program}.cts`), join(project.path, `${program}.ts`));
    }
    await project.compile(filesOf(ON_NODE_20, "ts"), { module: "commonjs", noEmit: true }, TSC_5);
  });

  await t.step("current Node runs them by import and require", async () => {
    await project.npmInstall(...CLIENTS, "@types/node@26");
    await project.compile(filesOf(PROGRAMS, "mts", "cts"), { lib: ["esnext"] });
    await project.assertRuns([NODE_CURRENT], filesOf(PROGRAMS, "mjs", "cjs"));
  });

  await t.step("Bun runs them by import and require", async () => {
    await project.assertRuns([BUN, "--no-install"], filesOf(PROGRAMS, "mjs", "cjs"));
  });

  await t.step("Bun installs them with the overrides in the docs", async () => {
    const guide = Deno.readTextFileSync(join(ROOT, "docs/installing.md"));
    const { code } = codeBlocks(guide).find(({ code }) => code.includes("overrides"))!;
    using bunProject = new Project();
    bunProject.write(
      "package.json",
      code.replaceAll("/path/to/fenceline", checkout.path)
        .replaceAll("VERSION", PACKAGES[0].version),
    );
    await bunProject.bunAdd(...tarballs);
    await bunProject.assertRuns([BUN, "--no-install"], ["core.mts"]);
  });

  await t.step("Deno checks and runs them", async () => {
    await project.assertDenoChecksAndRuns();
  });
});

Deno.test("from a clone", async (t) => {
  using clone = temporaryFolder();
  await createRepository(clone.path);
  const url = `git+${pathToFileURL(clone.path)}`;

  await t.step("npm gives every entry point under `fenceline/`, with types", async () => {
    using project = new Project("fenceline");
    await project.npmInstall("--allow-git=root", url, ...CLIENTS, "@types/node@26");
    await project.compile(filesOf(PROGRAMS, "mts", "cts"), { lib: ["esnext"], skipLibCheck: true });
    await project.assertRuns([NODE_20], filesOf(ON_NODE_20, "mjs", "cjs"));
    await project.assertRuns([NODE_CURRENT], filesOf(PROGRAMS, "mjs", "cjs"));
  });

  await t.step("Bun builds it once trusted", async () => {
    using project = new Project("fenceline");
    project.write("package.json", "{}");
    await project.bunAdd("--trust", url);
    await project.assertRuns([BUN, "--no-install"], ["core.mts"]);
  });

  await t.step("Deno links to the source", async () => {
    using project = new Project();
    await project.denoAdd(...CLIENTS.map((client) => `npm:${client}`));
    const links = PACKAGES.map(({ folder }) => join(clone.path, folder));
    const config = readJson<object>(join(project.path, "deno.json"));
    project.write("deno.json", JSON.stringify({ ...config, links }));
    await project.assertDenoChecksAndRuns();
  });
});
