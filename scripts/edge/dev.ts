// Serves the Worker on this machine, with no Cloudflare account.
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { runScript } from "../command.ts";
import { readFlags } from "./flags.ts";
import { secretIn, signingSecret } from "./secret.ts";
import { withStopSignal } from "./stop_signal.ts";
import { startWorker } from "./workerd.ts";

const USAGE = `Usage: deno task dev [--port N] [--persist-to DIR]

Serves the Worker on 127.0.0.1. Tokens are signed with FENCE_SECRET, or else with a local secret.

  --port N          the port; 0 picks a free one (default: 8787)
  --persist-to DIR  keep the groups in this folder (default: forget them on stopping)`;

const TOKEN_HOURS = 24;

async function main(stop: AbortSignal): Promise<void> {
  const flags = readFlags(USAGE, {
    port: { type: "string", default: "8787" },
    "persist-to": { type: "string" },
  });
  const port = freePort(flags.port);
  const persistTo = flags["persist-to"] === undefined ? undefined : folder(flags["persist-to"]);
  using _lock = persistTo === undefined ? undefined : lock(persistTo);
  const { secret, source } = signingSecret();
  const previousSecret = secretIn("FENCE_SECRET_PREVIOUS");

  await using worker = await startWorker({
    secret,
    previousSecret,
    port,
    persistTo,
    onLog: console.log,
  });
  const token = await worker.token({ lifetimeSeconds: TOKEN_HOURS * 3600 });
  stop.throwIfAborted();
  console.log(`Fenceline is serving on ${worker.url}. Ctrl-C stops it.
Groups are ${
    persistTo ? `kept in ${persistTo}` : "forgotten then, unless you give --persist-to DIR"
  }.

A token for every group, good for ${TOKEN_HOURS} hours, signed with ${source}:

  TOKEN=${token}

Claim a partition:

  ${curlToClaim(worker.url, token)}
`);
  await once(stop, "abort");
}

function freePort(text: string): number {
  const port = Number(text);
  if (!/^\d+$/.test(text) || port > 65535) {
    throw new Error(`--port must be a number from 0 to 65535, got "${text}"`);
  }
  try {
    Deno.listen({ hostname: "127.0.0.1", port }).close();
  } catch (error) {
    const fault = error instanceof Deno.errors.AddrInUse ? "is in use" : `is closed (${error})`;
    throw new Error(`port ${port} ${fault}: choose another with --port N`);
  }
  return port;
}

function folder(path: string): string {
  if (path === "") throw new Error("--persist-to needs a folder");
  // `deno task` runs at the checkout's root, wherever it was typed.
  const absolute = resolve(Deno.env.get("INIT_CWD") ?? ".", path);
  try {
    mkdirSync(absolute, { recursive: true });
  } catch (error) {
    throw new Error(`--persist-to cannot use ${absolute} as a folder: ${(error as Error).message}`);
  }
  return absolute;
}

/** Two Workers on one folder would each accept the same ack, and overwrite each other's journals. */
function lock(folder: string): Disposable {
  const file = Deno.openSync(join(folder, "lock"), { create: true, write: true });
  if (file.tryLockSync(true)) return file;
  throw new Error(`another \`deno task dev\` is using ${folder}`);
}

function curlToClaim(url: string, token: string): string {
  const claim = {
    memberId: "me",
    groupGeneration: 1,
    partitions: [{ topic: "orders", partitions: [0] }],
  };
  const headers = `-H "Authorization: Bearer ${token}"`;
  return `curl ${url}/v1/groups/hello/claims ${headers} -d '${JSON.stringify(claim)}'`;
}

await runScript(() => withStopSignal(main));
