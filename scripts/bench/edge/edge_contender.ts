import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { FenceClient } from "@fenceline/ack-fencing/client";
import { ROUTES } from "../../../apps/edge/http/routes.ts";
import type { RunningWorker } from "../../edge/workerd.ts";
import { drive } from "./load.ts";
import { CLAIMS, type Contender, type Timing } from "./workload.ts";

const GROUP = "bench";

/** Drives a Worker over HTTP, with a token on every request. It stops the Worker when disposed. */
export async function edgeContender(name: string, worker: RunningWorker): Promise<Contender> {
  const token = await worker.token({ group: GROUP });
  const client = new FenceClient({ url: worker.url, group: GROUP, token });
  for (const claim of CLAIMS) await client.claim(claim);
  await sleep(1500); // The object writes KV a second after a claim.

  return {
    name,
    async send(method, batches, outcome): Promise<Timing> {
      const { path } = ROUTES.find((route) => route.name === method)!;
      const requests = batches.map((batch) => {
        const body = JSON.stringify({ [method === "deliver" ? "deliveries" : "acks"]: batch });
        return Buffer.from(
          `POST /v1/groups/${GROUP}${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n` +
            `Authorization: Bearer ${token}\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
        );
      });
      const { replies, ...timing } = await drive(+new URL(worker.url).port, requests, isWhole);
      replies.forEach((reply, index) => {
        if (reply.split(`"${outcome}"`).length - 1 === batches[index].length) return;
        throw new Error(`${name} did not answer ${outcome} throughout: ${reply.slice(0, 400)}`);
      });
      return timing;
    },
    [Symbol.asyncDispose]: worker.stop,
  };
}

function isWhole(reply: Buffer): boolean {
  const headEnd = reply.indexOf("\r\n\r\n");
  if (headEnd < 0) return false;
  const [, length] = /content-length: (\d+)/i.exec(reply.toString("latin1", 0, headEnd))!;
  return reply.length === headEnd + 4 + Number(length);
}
