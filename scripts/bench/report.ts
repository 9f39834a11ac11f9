import { cpus } from "node:os";

const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** Three significant digits, which is more than a benchmark can repeat: 1,230 or 0.0456. */
export function figure(value: number): string {
  return THREE_DIGITS.format(value);
}

/** A Markdown table that is aligned in a terminal too: labels to the left, figures to the right. */
export function markdownTable(
  header: readonly string[],
  rows: readonly (readonly string[])[],
  labelColumns: number = 1,
): string {
  const widths = header.map((title, i) =>
    Math.max(3, title.length, ...rows.map((row) => row[i].length))
  );
  const rule = widths.map((width, i) => (i < labelColumns ? "-" : ":").padStart(width, "-"));
  const pad = (cell: string, i: number): string =>
    i < labelColumns ? cell.padEnd(widths[i]) : cell.padStart(widths[i]);
  return [header, rule, ...rows].map((row) => `| ${row.map(pad).join(" | ")} |`).join("\n");
}

/** What a reader needs to know of where figures were taken. */
export function machine(): string {
  const { os, arch } = Deno.build;
  const cores = navigator.hardwareConcurrency;
  return `${cpus()[0].model.trim()}, ${cores} cores, ${os} ${arch}, Deno ${Deno.version.deno}`;
}
