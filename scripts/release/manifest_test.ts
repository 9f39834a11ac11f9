import { assertEquals } from "@std/assert";
import { join } from "node:path";
import { readJson } from "../files.ts";
import { ROOT } from "../paths.ts";
import { completeManifest } from "./manifest.ts";
import { readPackages } from "./packages.ts";

const PACKED = {
  exports: { ".": { types: "./mod.d.ts" }, "./sub": { types: "./sub/mod.d.ts" } },
  dependencies: { "@x/client": "~2.1.0" },
};
const PACKAGE = {
  folder: "packages/top",
  name: "@s/top",
  version: "1.2.3",
  description: "The top",
  exports: {},
  imports: { "@x/client": "npm:@x/client@~2.1.0", "for-tests": "npm:for-tests@1" },
};

Deno.test("members become dependencies, and imported npm packages optional peers", () => {
  const manifest = completeManifest(PACKED, PACKAGE, { imported: ["@s/base", "@x/client"] });
  assertEquals(manifest.dependencies, { "@s/base": "^1.2.3" });
  assertEquals(manifest.peerDependencies, { "@x/client": "~2.1.0" });
  assertEquals(manifest.peerDependenciesMeta, { "@x/client": { optional: true } });
});

Deno.test("a package that imports nothing depends on nothing", () => {
  const manifest = completeManifest(PACKED, PACKAGE, { imported: [] });
  assertEquals([manifest.dependencies, manifest.peerDependencies], [undefined, undefined]);
});

Deno.test("the repository is named only when it is known", () => {
  assertEquals(completeManifest(PACKED, PACKAGE, { imported: [] }).repository, undefined);
  const repository = "https://example.com/o/r";
  assertEquals(completeManifest(PACKED, PACKAGE, { imported: [], repository }).repository, {
    type: "git",
    url: "git+https://example.com/o/r.git",
    directory: "packages/top",
  });
});

Deno.test("the root package.json, for installs from git, has the packages' peers and no more", () => {
  const root = readJson<{ dependencies?: object; peerDependencies: Record<string, string> }>(
    join(ROOT, "package.json"),
  );
  assertEquals(root.dependencies, undefined);
  assertEquals(
    Object.entries(root.peerDependencies).map(([name, range]) => `npm:${name}@${range}`).sort(),
    readPackages(ROOT).flatMap(({ imports = {} }) => Object.values(imports)).sort(),
  );
});
