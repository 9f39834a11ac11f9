import { assertEquals, assertThrows } from "@std/assert";
import { detachReadme, parseDestination, rescope } from "./rewrite.ts";

const PACKAGE = { folder: "packages/a", version: "1.2.3" };
const README = "See [the reference](../../docs/http.md#limits) and [`mod.ts`](mod.ts).";

Deno.test("a scope is taken with or without its @", () => {
  assertEquals(parseDestination({}).scope, "@fenceline");
  assertEquals(parseDestination({ scope: "acme-2" }).scope, "@acme-2");
  assertEquals(parseDestination({ scope: "@acme" }).scope, "@acme");
});

Deno.test("a scope that a registry would refuse is refused at once", () => {
  for (const scope of ["", "a", "Acme", "a/b", "a b", "-a", "a--b", "$&", "a".repeat(21)]) {
    assertThrows(() => parseDestination({ scope }), Error, `not "${scope}"`);
  }
});

Deno.test("a repository is taken as a browser or a clone button gives it", () => {
  for (const end of ["", "/", ".git"]) {
    const { repository } = parseDestination({ repository: `https://example.com/o/r${end}` });
    assertEquals(repository, "https://example.com/o/r");
  }
});

Deno.test("a repository address that is not for the web, or holds a password, is refused", () => {
  for (const repository of ["o/r", "git@example.com:o/r.git", "https://u:p@example.com/o/r"]) {
    assertThrows(() => parseDestination({ repository }), Error, "--repository takes");
  }
});

Deno.test("rescoping renames the packages and nothing else", () => {
  assertEquals(
    rescope(`import "@fenceline/a/b"; // fenceline, @fencelines/a, jsr:@fenceline/c`, "@acme"),
    `import "@acme/a/b"; // fenceline, @fencelines/a, jsr:@acme/c`,
  );
});

Deno.test("a README's links go to the repository at the release's tag", () => {
  assertEquals(
    detachReadme(README, PACKAGE, { scope: "@s", repository: "https://example.com/o/r" }),
    "See [the reference](https://example.com/o/r/blob/v1.2.3/docs/http.md#limits) and " +
      "[`mod.ts`](https://example.com/o/r/blob/v1.2.3/packages/a/mod.ts).",
  );
});

Deno.test("with no repository, a README's links become the names of the files", () => {
  assertEquals(
    detachReadme(README, PACKAGE, { scope: "@s" }),
    "See the reference (`docs/http.md` in the Fenceline repository) and " +
      "`packages/a/mod.ts` in the Fenceline repository.",
  );
});
