/** A fenced block of code. */
export interface CodeBlock {
  /** The line of its opening fence, from 1. */
  line: number;
  fence: string;
  /** What follows the opening fence, such as `ts ignore`. */
  info: string;
  code: string;
}

// A fence may sit in a list, a quote or a JSDoc comment, whose margin every line repeats.
const BLOCK =
  /^(?<margin>[ \t>*]*)(?<fence>`{3,}|~{3,})(?<info>[^`\n]*)\n(?<body>[^]*?)^[ \t>*]*\k<fence>/gm;
const CODE_SPAN = /`[^`\n]+`/;
const LINK = /\[(?<text>[^\]]*)\]\((?<target>[^)\s]+)\)/;
const LINK_OR_CODE = new RegExp(`${BLOCK.source}|${CODE_SPAN.source}|${LINK.source}`, "gm");

/** The fenced blocks of a Markdown page, or of a source file's JSDoc comments. */
export function codeBlocks(text: string): CodeBlock[] {
  return [...text.matchAll(BLOCK)].map((match) => {
    const { margin, fence, info, body } = match.groups!;
    return {
      line: text.slice(0, match.index).split("\n").length,
      fence,
      info: info.trim(),
      code: body.split("\n").map((line) => line.slice(margin.length)).join("\n"),
    };
  });
}

/** The anchors that GitHub gives a page's headings, each with its `#`. */
export function headingAnchors(markdown: string): string[] {
  return [...markdown.replace(BLOCK, "").matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    `#${heading.toLowerCase().replace(/[^\p{L}\p{N}_ -]/gu, "").replaceAll(" ", "-")}`
  );
}

/** A link to a file, such as `[text](../path#anchor)`. */
export interface RelativeLink {
  text: string;
  path: string;
  /** With its `#`, or empty. */
  anchor: string;
}

/** Rewrites each link to a file, and leaves URLs, bare anchors and code as they are. */
export function replaceRelativeLinks(
  markdown: string,
  replace: (link: RelativeLink) => string,
): string {
  return markdown.replace(LINK_OR_CODE, (whole, ...rest) => {
    const { text, target } = rest.at(-1);
    if (target === undefined || target.startsWith("#") || URL.canParse(target)) return whole;
    const [path, anchor = ""] = target.split(/(?=#)/);
    return replace({ text, path, anchor });
  });
}
