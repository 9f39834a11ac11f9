// Rehearses `deno task release` against verdaccio and a JSR mock, then installs what it published.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { join } from "node:path";
import { readJson, writeJson, writeText } from "../files.ts";
import { ROOT } from "../paths.ts";
import { readPackages } from "./packages.ts";
import { CLIENTS, filesOf, Project } from "./testing/project.ts";
import { Rehearsal } from "./testing/rehearsal.ts";
import { commitAll, git } from "./testing/repository.ts";
import { NODE_CURRENT } from "./testing/tools.ts";

const [{ version: VERSION }] = readPackages(ROOT);
const NAMES = ["ack-fencing", "assignors", "consumers"];
const ALL = NAMES.map((name) => `@fenceline/${name}@${VERSION}`);
const DEPENDENCIES = ALL.slice(0, 2);

async function refused(rehearsal: Rehearsal, args: string[], reason: RegExp) {
  const { success, stderr } = await rehearsal.release(args);
  assert(!success);
  assertMatch(stderr, reason);
}

async function released(rehearsal: Rehearsal, args: string[], npmUser?: "helper") {
  const { success, stdout, stderr } = await rehearsal.release(args, npmUser);
  assert(success, stdout + stderr);
  return stdout;
}

Deno.test("a release", async (t) => {
  await using rehearsal = await Rehearsal.start();
  const { checkout, jsr } = rehearsal;
  const everythingOut = async () => [...jsr.published, ...await rehearsal.onNpm()];

  const faults: [string, () => void, RegExp][] = [
    ["a missing changelog entry", () => {
      writeText(join(checkout, "CHANGELOG.md"), "# Changelog\n");
    }, /CHANGELOG.md has no entry/],
    ["mismatched versions", () => {
      const path = join(checkout, "packages/assignors/deno.json");
      writeJson(path, { ...readJson<object>(path), version: "99.0.0" });
    }, /versions differ: @fenceline\/assignors 99.0.0/],
    ["a type error in the last package", () => {
      writeText(join(checkout, "packages/consumers/kafkajs/mod.ts"), "export const a: 1 = 2;");
    }, /not assignable/],
  ];
  for (const [name, introduce, reason] of faults) {
    await t.step(`refuses ${name}`, async () => {
      introduce();
      await commitAll(checkout);
      await refused(rehearsal, [], reason);
      await git(checkout, "revert", "--no-edit", "HEAD");
      assertEquals(await everythingOut(), []);
    });
  }

  await t.step("refuses a dirty tree, another version's tag and a mistyped option", async () => {
    writeText(join(checkout, "notes.txt"), "");
    await refused(rehearsal, [], /uncommitted changes:\s+\?\? notes.txt/);
    Deno.removeSync(join(checkout, "notes.txt"));
    await refused(rehearsal, ["--expect-version", "v99.0.0"], /not the expected v99.0.0/);
    await refused(rehearsal, ["--dryrun"], /Unknown option '--dryrun'/);
    assertEquals(await everythingOut(), []);
  });

  await t.step("publishes nothing in a dry run, and says what it would", async () => {
    const output = await released(rehearsal, ["--dry-run"]);
    assertMatch(output, /npm: would publish .*assignors.*ack-fencing.*consumers/);
    assertEquals(await everythingOut(), []);
  });

  await t.step("stops when JSR fails part of the way", async () => {
    jsr.failing = "@fenceline/consumers";
    await refused(rehearsal, [], /Run it again/);
    assertEquals((await everythingOut()).sort(), DEPENDENCIES);
  });

  await t.step(
    "finishes JSR when run again, and stops when npm fails part of the way",
    async () => {
      jsr.failing = undefined;
      assert(!(await rehearsal.release([], "helper")).success);
      assertEquals(jsr.published.slice(2), [ALL[2]]);
      assertEquals(await rehearsal.onNpm(), DEPENDENCIES);
    },
  );

  await t.step("publishes only what is left when run once more", async () => {
    const output = await released(rehearsal, ["--expect-version", `v${VERSION}`]);
    for (const id of DEPENDENCIES) assertStringIncludes(output, `skipping ${id}`);
    assertEquals(jsr.published.toSorted(), ALL);
    assertEquals(await rehearsal.onNpm(), ALL);
    assertEquals(await git(checkout, "status", "--porcelain"), "");
  });

  await t.step("under another scope names that scope and its repository throughout", async () => {
    const repository = "https://example.com/acme/fenceline";
    await released(rehearsal, ["--scope", "acme", "--repository", repository]);
    const onJsr = (path: string) => jsr.file(`/@acme/consumers/${VERSION}/${path}`)!;
    assertStringIncludes(onJsr("README.md"), `](${repository}/blob/v${VERSION}/docs/`);
    assertStringIncludes(onJsr("README.md"), "@acme/consumers");
    assertStringIncludes(onJsr("LICENSE"), "MIT");

    const { repository: { url }, dependencies } = await rehearsal.manifest("@acme/consumers");
    assertEquals(url, `git+${repository}.git`);
    assertEquals(Object.keys(dependencies), ["@acme/ack-fencing", "@acme/assignors"]);
  });

  await t.step("installs from npm, where consumers brings the other two", async () => {
    using project = new Project("@acme");
    project.write(".npmrc", `@acme:registry=${rehearsal.npm.url}`);
    await project.npmInstall("@acme/consumers", "kafkajs");
    await project.assertRuns([NODE_CURRENT], filesOf(["core", "kafkajs"], "mts"));
  });

  await t.step("installs from JSR", async () => {
    using project = new Project("@fenceline", { JSR_URL: jsr.url });
    await project.denoAdd(
      ...NAMES.map((name) => `jsr:@fenceline/${name}`),
      ...CLIENTS.map((client) => `npm:${client}`),
    );
    await project.assertDenoChecksAndRuns();
  });
});
