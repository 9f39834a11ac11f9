import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { assertEquals, assertGreater, assertGreaterOrEqual } from "@std/assert";
import type { Delivery } from "@fenceline/ack-fencing";
import { FenceClient } from "@fenceline/ack-fencing/client";
import { claimOf, delivery } from "../../packages/ack-fencing/testing/scenarios.ts";
import { DENO } from "../command.ts";
import { temporaryFolder } from "../files.ts";

interface Server extends AsyncDisposable {
  connect(): FenceClient;
  /** SIGKILL, to workerd and to whatever would restart it. */
  kill(): void;
  isKilled: boolean;
}

/** What the Worker has answered, and so must never lose. */
interface Answered {
  /** Opened, with no ack sent. */
  open: Delivery[];
  accepted: Delivery[];
  /** The latest generation granted for partition 1. */
  generation: number;
}

async function serve(folder: string): Promise<Server> {
  const args = ["run", "-A", join(import.meta.dirname!, "testing/serve.ts"), join(folder, "state")];
  const child = spawn(DENO, args, {
    detached: true, // A process group of its own.
    stdio: ["pipe", "pipe", "inherit"],
    env: { ...process.env, TMPDIR: folder },
  });
  const closed = once(child, "close");
  const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  const server: Server = {
    connect: () =>
      new FenceClient({ ...JSON.parse(line!), group: "g", retries: 0, timeoutMs: 60_000 }),
    isKilled: false,
    kill() {
      if (!server.isKilled) process.kill(-child.pid!, "SIGKILL");
      server.isKilled = true;
    },
    async [Symbol.asyncDispose]() {
      server.kill();
      await closed;
    },
  };
  return server;
}

/** Eight consumers and a stream of claims, until the server is killed just after an answer. */
async function loadUntilKilled(server: Server, answered: Answered, acks: number): Promise<void> {
  const enough = answered.accepted.length + acks;
  async function consume(fence: FenceClient): Promise<void> {
    // Long ids fill the journal quickly, so that snapshots are taken too.
    const items = Array.from({ length: 100 }, () => delivery(1, crypto.randomUUID().repeat(7)));
    await fence.deliver(items);
    answered.open.push(...items.splice(80));
    await fence.acknowledge(items);
    answered.accepted.push(...items);
    if (answered.accepted.length >= enough) server.kill();
  }
  async function rebalance(fence: FenceClient): Promise<void> {
    const [{ generation }] = await fence.claim(claimOf("b", answered.generation + 1, [1]));
    answered.generation = generation;
  }
  await Promise.all([rebalance, ...Array(8).fill(consume)].map(async (step) => {
    const fence = server.connect();
    try {
      for (;;) await step(fence);
    } catch (error) {
      if (!server.isKilled) throw error;
    }
  }));
}

Deno.test("kill -9 under load loses nothing that was answered", async () => {
  using folder = temporaryFolder();
  const answered: Answered = { open: [], accepted: [], generation: 1 };
  for (const acks of [2000, 8000, 0]) {
    await using server = await serve(folder.path);
    const fence = server.connect();
    const countOf = async (items: Delivery[], outcome: string) =>
      (await fence.validate(items)).filter((result) => result.outcome === outcome).length;

    await fence.claim(claimOf("a", 1, [0, 1]));
    assertEquals(await countOf(answered.open, "valid"), answered.open.length);
    assertEquals(await countOf(answered.accepted, "duplicate"), answered.accepted.length);
    assertGreaterOrEqual((await fence.status()).partitions[1].generation, answered.generation);
    if (acks > 0) await loadUntilKilled(server, answered, acks);
  }
  assertGreaterOrEqual(answered.accepted.length, 10_000);
  assertGreater(answered.generation, 2);
});
