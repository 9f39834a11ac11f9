import { posix } from "node:path";
import { replaceRelativeLinks } from "../docs/markdown.ts";
import type { Package } from "./packages.ts";

/** The scope that the source is written under. */
export const SOURCE_SCOPE = "@fenceline";

/** What the packages say of themselves once published. */
export interface Destination {
  /** With its `@`. */
  scope: string;
  /** The repository's web address, with no `.git` or final slash. */
  repository?: string;
}

/** The command-line options that make a destination. */
export const DESTINATION_OPTIONS = {
  scope: { type: "string" },
  repository: { type: "string" },
} as const;

export const DESTINATION_USAGE = `\
  --scope NAME            the scope to name the packages under (default: ${SOURCE_SCOPE})
  --repository URL        the repository's web address, for manifests and links in READMEs`;

export function parseDestination(
  { scope = SOURCE_SCOPE, repository }: Partial<Destination>,
): Destination {
  const name = scope.replace(/^@/, "");
  // JSR's rule, which is stricter than npm's.
  if (!/^(?=.{2,20}$)[a-z0-9]+(-[a-z0-9]+)*$/.test(name)) {
    throw new Error(`--scope takes 2 to 20 lowercase letters, digits or hyphens, not "${scope}"`);
  }
  if (repository !== undefined && !/^https?:\/\/[^\s/@]+\/\S+$/.test(repository)) {
    throw new Error(
      "--repository takes a web address with no credentials: https://HOST/OWNER/NAME",
    );
  }
  return { scope: `@${name}`, repository: repository?.replace(/(\.git)?\/?$/, "") };
}

/** Renames the packages wherever a file names them: manifests, imports, examples and messages. */
export function rescope(text: string, scope: string): string {
  return text.replaceAll(`${SOURCE_SCOPE}/`, `${scope}/`);
}

/**
 * A registry shows a README with none of the files around it. So a link to one goes to the
 * repository at the release's tag or, when no repository is known, becomes the file's name.
 */
export function detachReadme(
  readme: string,
  { folder, version }: Pick<Package, "folder" | "version">,
  { repository }: Destination,
): string {
  return replaceRelativeLinks(readme, ({ text, path, anchor }) => {
    const file = posix.join(folder, path);
    if (repository) return `[${text}](${repository}/blob/v${version}/${file}${anchor})`;
    const place = `\`${file}\` in the Fenceline repository`;
    return text.includes(posix.basename(file)) ? place : `${text} (${place})`;
  });
}
