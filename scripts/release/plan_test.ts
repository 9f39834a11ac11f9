import { assertEquals, assertMatch, assertThrows } from "@std/assert";
import { distTag, inDependencyOrder, objections } from "./plan.ts";

const FIT = {
  packages: [{ name: "@s/a", version: "1.2.3" }, { name: "@s/b", version: "1.2.3" }],
  changelog: "# Changelog\n\n## 1.2.3\n\n- A fix.\n\n## 1.2.2\n\n- Another.\n",
  uncommitted: [],
};

Deno.test("a clean tree with one version and its changelog entry may be released", () => {
  assertEquals(objections(FIT), []);
  assertEquals(objections({ ...FIT, expectedVersion: "1.2.3" }), []);
  assertEquals(objections({ ...FIT, expectedVersion: "v1.2.3" }), []);
});

Deno.test("a changelog entry counts however people write its heading", () => {
  for (const heading of ["v1.2.3", "[1.2.3] - 2027-01-02", "1.2.3 (2027-01-02)", "[1.2.3](url)"]) {
    for (const end of ["\n", "\r\n"]) {
      assertEquals(objections({ ...FIT, changelog: `## ${heading}${end}${end}Text.${end}` }), []);
    }
  }
});

Deno.test("an empty entry, another version's, or a mere mention is no entry", () => {
  for (
    const changelog of [
      "",
      "## 1.2.3\n\n## 1.2.2\n\nText.\n",
      "## 1.2.30\n\nText.\n",
      "## 11.2.3\n\nText.\n",
      "## 1.2.3-rc.1\n\nText.\n",
      "## Unreleased\n\nWill be 1.2.3.\n",
    ]
  ) {
    assertMatch(objections({ ...FIT, changelog }).join(), /^CHANGELOG.md has no entry for 1.2.3/);
  }
});

Deno.test("mismatched versions are refused by name", () => {
  const packages = [...FIT.packages, { name: "@s/c", version: "1.2.4" }];
  assertEquals(objections({ ...FIT, packages }), [
    "the packages' versions differ: @s/a 1.2.3, @s/b 1.2.3, @s/c 1.2.4",
  ]);
});

Deno.test("every objection is given at once", () => {
  const found = objections({
    ...FIT,
    uncommitted: [" M a.ts"],
    expectedVersion: "v2.0.0",
    changelog: "",
  });
  assertEquals(found.length, 3);
  assertMatch(found[0], /uncommitted changes:\s+M a.ts/);
  assertMatch(found[1], /at 1.2.3, not the expected v2.0.0/);
});

Deno.test("a package comes after all that it imports", () => {
  const packages = [
    { name: "top", imported: ["middle", "kafkajs"] },
    { name: "middle", imported: ["base"] },
    { name: "base", imported: [] },
  ];
  assertEquals(inDependencyOrder(packages).map(({ name }) => name), ["base", "middle", "top"]);
});

Deno.test("an import cycle is an error", () => {
  const packages = [{ name: "a", imported: ["b"] }, { name: "b", imported: ["a"] }];
  assertThrows(() => inDependencyOrder(packages), Error, "cycle among a, b");
});

Deno.test("a prerelease is not tagged latest", () => {
  assertEquals(["1.0.0", "1.0.0-rc.1", "1.0.0+a-b"].map(distTag), ["latest", "next", "latest"]);
});
