// Shows a rebalance and its acks against the real Worker, and fails if any answer is wrong.
import { FenceClient } from "@fenceline/ack-fencing/client";
import { runScript } from "../command.ts";
import { readFlags } from "../edge/flags.ts";
import { withStopSignal } from "../edge/stop_signal.ts";
import { startWorker } from "../edge/workerd.ts";
import { tellStory } from "./story.ts";

const USAGE = `Usage: deno task demo

Starts the Worker, takes a group through a rebalance, and shows what becomes of each ack.`;

async function main(stop: AbortSignal): Promise<void> {
  readFlags(USAGE, {});
  await using worker = await startWorker();
  const token = await worker.token({ group: "demo" });
  stop.throwIfAborted();
  console.log(`The fence is the real Worker, on workerd at ${worker.url}.`);
  console.log("orders-1@3 means partition 1 of orders, held in generation 3.\n");
  await tellStory(new FenceClient({ url: worker.url, group: "demo", token }), console.log);
  console.log("\nThe late ack had the right message id and was still refused.");
}

await runScript(() => withStopSignal(main));
