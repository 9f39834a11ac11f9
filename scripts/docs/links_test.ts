import { assertEquals } from "@std/assert";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { checkoutFiles } from "../checkout.ts";
import { ROOT } from "../paths.ts";
import { replaceRelativeLinks } from "./markdown.ts";

Deno.test("every link in the READMEs and docs leads to a file", () => {
  const broken: string[] = [];
  for (const page of checkoutFiles().filter((path) => path.endsWith(".md"))) {
    replaceRelativeLinks(Deno.readTextFileSync(join(ROOT, page)), ({ path, text }) => {
      if (!existsSync(join(ROOT, dirname(page), path))) broken.push(`${page} -> ${path}`);
      return text;
    });
  }
  assertEquals(broken, []);
});
