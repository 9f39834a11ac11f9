import { assert, assertLessOrEqual, assertMatch } from "@std/assert";
import { runTask, untilFree } from "../edge/testing/tasks.ts";

Deno.test("the demo shows each ack's fate on one screen, and stops its Worker", async () => {
  const { success, stdout, stderr } = await runTask(["demo"]);
  assert(success, stderr);
  assertMatch(stdout, /-> +stale-generation +the old owner, late/);
  assertMatch(stdout, /-> +accepted +the new owner/);
  assertMatch(stdout, /-> +accepted +a partition that stayed put/);
  const lines = stdout.split("\n");
  assertLessOrEqual(lines.length, 24);
  assertLessOrEqual(Math.max(...lines.map((line) => line.length)), 80);
  await untilFree(/http:\/\/127\.0\.0\.1:\d+/.exec(stdout)![0]);
});
