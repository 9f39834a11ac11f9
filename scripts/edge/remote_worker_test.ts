import { join } from "node:path";
import { assertEquals } from "@std/assert";
import { FenceClient } from "@fenceline/ack-fencing/client";
import { claimOf, numbered } from "../../packages/ack-fencing/testing/scenarios.ts";
import { startWorker } from "./workerd.ts";

Deno.test("inside a Worker, one client serves overlapping requests", async () => {
  const entry = join(import.meta.dirname!, "testing/remote_worker.ts");
  await using worker = await startWorker({ entry });
  const options = { url: worker.url, group: "g", token: await worker.token() };
  const fence = new FenceClient(options);
  const acks = numbered(0, 120);
  await fence.claim(claimOf("a", 1));
  await fence.deliver(acks);

  const replies = await Promise.all(Array.from({ length: 40 }, async (_, job) => {
    const body = JSON.stringify({ ...options, acks: acks.slice(3 * job, 3 * job + 3) });
    const signal = AbortSignal.timeout(60_000);
    return (await fetch(`${worker.url}/jobs`, { method: "POST", body, signal })).text();
  }));
  const accepted = JSON.stringify(Array(3).fill({ outcome: "accepted" }));
  assertEquals(replies.filter((reply) => reply !== accepted), []);
  assertEquals((await fence.status()).open, 0);
});
