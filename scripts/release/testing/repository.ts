import { copyCheckout } from "../../checkout.ts";
import { capture } from "../../command.ts";

/** Makes `folder` a git repository whose one commit is the checkout as it is now. */
export async function createRepository(folder: string): Promise<void> {
  copyCheckout(folder);
  await git(folder, "init");
  await commitAll(folder);
}

export async function commitAll(folder: string): Promise<void> {
  await git(folder, "add", "--all");
  await git(folder, "commit", "--message", "Rehearse");
}

/** Runs git with none of the user's settings, such as signing or hooks. */
export function git(folder: string, ...args: string[]): Promise<string> {
  return capture("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
    cwd: folder,
    env: { GIT_CONFIG_GLOBAL: "/dev/null" },
  });
}
