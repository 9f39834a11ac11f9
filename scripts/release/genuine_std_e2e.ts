import { assert, assertStringIncludes } from "@std/assert";
import { join } from "node:path";
import { copyCheckout } from "../checkout.ts";
import { attempt, DENO } from "../command.ts";
import { temporaryFolder, writeText } from "../files.ts";
import { JsrMock } from "./testing/jsr_mock.ts";

Deno.test("test:std takes @std from the registry, and fails when a test does", async () => {
  await using jsr = new JsrMock();
  jsr.add({
    "deno.json": `{ "name": "@std/assert", "version": "1.99.0", "exports": { ".": "./mod.ts" } }`,
    "mod.ts": `export function assert(_: unknown): void { throw new Error("from the registry"); }`,
  });
  using checkout = temporaryFolder();
  copyCheckout(checkout.path);
  writeText(
    join(checkout.path, "probe_test.ts"),
    `import { assert } from "@std/assert"; Deno.test("probe", () => assert(true));`,
  );

  const { success, stdout, stderr } = await attempt(DENO, ["task", "test:std", "probe_test.ts"], {
    cwd: checkout.path,
    env: { JSR_URL: jsr.url },
  });
  assert(!success);
  assertStringIncludes(stdout + stderr, "Error: from the registry");
});
