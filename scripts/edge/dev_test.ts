import { FenceClient } from "@fenceline/ack-fencing/client";
import { assertEquals, assertFalse, assertStringIncludes } from "@std/assert";
import { readdirSync } from "node:fs";
import { temporaryFolder } from "../files.ts";
import { runTask, type StartedTask, startTask, untilFree } from "./testing/tasks.ts";

async function curlLineOf(dev: StartedTask) {
  const [, url, path, token, body] = await dev.printed(
    /curl (http:\/\/127\.0\.0\.1:\d+)(\S+) -H "Authorization: Bearer (\S+)" -d '(.*)'\n/,
  );
  return { url, path, token, body };
}

Deno.test("dev prints a request that works, keeps groups, and leaves nothing on a signal", async () => {
  using data = temporaryFolder();
  using scratch = temporaryFolder();
  const args = ["dev", "--port", "0", "--persist-to", data.path];

  await using first = startTask(args, { TMPDIR: scratch.path });
  const { url, path, token, body } = await curlLineOf(first);
  const headers = { authorization: `Bearer ${token}` };
  const reply = await fetch(url + path, { method: "POST", headers, body });
  assertStringIncludes(await reply.text(), "granted");
  assertStringIncludes((await runTask(args)).stderr, "another `deno task dev` is using");
  assertEquals(await first.stop("SIGINT"), 130);
  await untilFree(url);

  await using second = startTask(args, { TMPDIR: scratch.path });
  const again = await curlLineOf(second);
  const minted = await runTask(["token", "--group", "hello"]);
  const client = new FenceClient({ url: again.url, group: "hello", token: minted.stdout });
  assertEquals((await client.status()).partitions[0].memberId, "me");
  assertEquals(await second.stop("SIGTERM"), 143);
  await untilFree(again.url);
  assertEquals(readdirSync(scratch.path).filter((name) => /miniflare|fenceline/.test(name)), []);
});

Deno.test("dev says why it cannot start", async () => {
  using busy = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const cases: [string[], Record<string, string>, string][] = [
    [["--port", `${busy.addr.port}`], {}, `port ${busy.addr.port} is in use`],
    [["--port", "80a"], {}, '--port must be a number from 0 to 65535, got "80a"'],
    [["--prot", "1"], {}, "Usage: deno task dev"],
    [["--port", "0", "--persist-to", "deno.json"], {}, "deno.json as a folder"],
    [["--port", "0"], { FENCE_SECRET: "hunter2" }, "FENCE_SECRET is too short"],
  ];
  for (const [args, env, message] of cases) {
    const { success, stderr } = await runTask(["dev", ...args], env);
    assertFalse(success);
    assertStringIncludes(stderr, message);
  }
});
