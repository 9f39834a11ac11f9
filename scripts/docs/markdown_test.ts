import { assertEquals } from "@std/assert";
import { codeBlocks, headingAnchors, replaceRelativeLinks } from "./markdown.ts";

const FENCE = "```";

Deno.test("a block is found with its line, and without the margin of a list, quote or comment", () => {
  for (const margin of ["", "   ", "> ", "   * "]) {
    const text = ["Intro", `${FENCE}ts ignore`, "if (a) {", "  b();", "}", FENCE, "Outro"]
      .map((line) => margin + line).join("\n");
    assertEquals(codeBlocks(text), [
      { line: 2, fence: FENCE, info: "ts ignore", code: "if (a) {\n  b();\n}\n" },
    ]);
  }
});

Deno.test("a closing fence does not open the next block", () => {
  const text = `${FENCE}sh\nls\n${FENCE}\nprose\n~~~\nplain\n~~~\n`;
  assertEquals(codeBlocks(text).map(({ info, code }) => [info, code]), [
    ["sh", "ls\n"],
    ["", "plain\n"],
  ]);
});

Deno.test("links to files are rewritten, even with code or a line break in their text", () => {
  assertEquals(
    replaceRelativeLinks(
      "See [`a`\nb](../a.md#top) and [c](c.ts).",
      ({ text, path, anchor }) => `<${text}|${path}|${anchor}>`,
    ),
    "See <`a`\nb|../a.md|#top> and <c|c.ts|>.",
  );
});

Deno.test("URLs, anchors and code that looks like a link are left alone", () => {
  const text = `[a](https://example.com/a) [b](#b) \`f[0](x)\`\n${FENCE}ts\nf[0](x);\n${FENCE}\n`;
  assertEquals(replaceRelativeLinks(text, () => "changed"), text);
});

Deno.test("a heading's anchor drops its punctuation, and a comment in a block is no heading", () => {
  const text = `# Top\n${FENCE}sh\n# comment\n${FENCE}\n## The @std stand-ins, \`a_b\`\n`;
  assertEquals(headingAnchors(text), ["#top", "#the-std-stand-ins-a_b"]);
});
