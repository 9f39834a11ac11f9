import { assertEquals } from "@std/assert";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { checkoutFiles } from "../checkout.ts";
import { ROOT } from "../paths.ts";
import { headingAnchors, replaceRelativeLinks } from "./markdown.ts";

function leadsTo(file: string, anchor: string): boolean {
  if (!existsSync(file)) return false;
  return anchor === "" || headingAnchors(Deno.readTextFileSync(file)).includes(anchor);
}

Deno.test("every link in the READMEs and docs leads to a file, and to the heading that it names", () => {
  const broken: string[] = [];
  for (const page of checkoutFiles().filter((path) => path.endsWith(".md"))) {
    replaceRelativeLinks(Deno.readTextFileSync(join(ROOT, page)), ({ path, anchor, text }) => {
      if (!leadsTo(join(ROOT, dirname(page), path), anchor)) {
        broken.push(`${page} -> ${path}${anchor}`);
      }
      return text;
    });
  }
  assertEquals(broken, []);
});
