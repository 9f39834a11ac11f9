import { assertEquals } from "@std/assert";
import { delimiter, dirname, join } from "node:path";
import { capture, DENO } from "../command.ts";
import { SECRET } from "../edge/testing/tasks.ts";
import { startWorker } from "../edge/workerd.ts";
import { ROOT } from "../paths.ts";
import { codeBlocks } from "./markdown.ts";

Deno.test("the README's curl walk-through gives the replies that it shows", async () => {
  const readme = await Deno.readTextFile(join(ROOT, "README.md"));
  const { code } = codeBlocks(readme).find(({ code }) => code.includes("curl"))!;
  await using worker = await startWorker({ secret: SECRET });
  const printed = await capture("sh", ["-c", code.replace("http://127.0.0.1:8787", worker.url)], {
    cwd: ROOT,
    env: { FENCE_SECRET: SECRET, PATH: dirname(DENO) + delimiter + Deno.env.get("PATH") },
  });
  // On a busy machine KV may answer too late to be asked, which changes the count and no outcome.
  const replies = (text: string) => text.replace(/"refusedAtEdge":\d/g, "").match(/{"results".*/g);
  assertEquals(replies(printed)?.length, 6);
  assertEquals(replies(printed), replies(code));
});
