// deno task bench:consumers [--rounds N] [--only TEXT]
// Messages a second through each client, with fencing and without, on a real broker and workerd.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { FenceClient } from "@fenceline/ack-fencing/client";
import { startWorker } from "../../edge/workerd.ts";
import { startBroker } from "../../kafka/broker.ts";
import { createTopic, produce, uniqueName } from "../../kafka/scenario.ts";
import { times } from "../../random.ts";
import { figure, machine, markdownTable } from "../report.ts";
import { median } from "../statistics.ts";
import { type Client, CLIENTS, type Run } from "./readers.ts";

interface Workload extends Pick<Run, "partitions" | "partitionConcurrency" | "handler"> {
  name: string;
  messages: number;
}

const waitOneMs = (): Promise<void> => sleep(1);
const WORKLOADS: Workload[] = [
  { name: "1 ms", handler: waitOneMs, partitions: 1, partitionConcurrency: 1, messages: 500 },
  { name: "1 ms", handler: waitOneMs, partitions: 16, partitionConcurrency: 1, messages: 8_000 },
  { name: "1 ms", handler: waitOneMs, partitions: 16, partitionConcurrency: 4, messages: 40_000 },
  { name: "1 ms", handler: waitOneMs, partitions: 256, partitionConcurrency: 1, messages: 102_400 },
  { name: "empty", handler() {}, partitions: 16, partitionConcurrency: 1, messages: 200_000 },
];
const FENCES = ["none", "in process", "edge"] as const;
const VALUE = "x".repeat(100);
const PRODUCE_BATCH = 4_000;

const { values: { rounds, only } } = parseArgs({
  options: { rounds: { type: "string", default: "3" }, only: { type: "string", default: "" } },
});
if (!(Number(rounds) >= 1)) throw new RangeError(`--rounds must be at least 1, not ${rounds}`);

await using broker = await startBroker();
await using worker = await startWorker();
const token = await worker.token();

async function fillTopic({ partitions, messages }: Workload): Promise<string> {
  const topic = await createTopic(partitions, broker.address);
  for (let from = 0; from < messages; from += PRODUCE_BATCH) {
    const record = (i: number) => ({ partition: (from + i) % partitions, value: VALUE });
    await produce(topic, times(Math.min(PRODUCE_BATCH, messages - from), record), broker.address);
  }
  return topic;
}

/** Messages a second, from the first call of the handler until every message is done with. */
async function measure(
  client: Client,
  fence: typeof FENCES[number],
  workload: Workload,
  topic: string,
): Promise<number> {
  const end = Promise.withResolvers<number>();
  const groupId = uniqueName("bench");
  let start: number | undefined;
  let done = 0;
  const run: Run = {
    ...workload,
    address: broker.address,
    groupId,
    topic,
    handler: () => (start ??= performance.now(), workload.handler()),
    onDone: () => void (++done === workload.messages && end.resolve(performance.now())),
    onError: end.reject,
  };
  const edge = new FenceClient({ url: worker.url, group: groupId, token });
  const stop = fence === "none"
    ? await client.plain(run)
    : client.fenced(run, fence === "edge" ? edge : undefined);
  const elapsedMs = await end.promise.finally(stop) - start!;
  if (done !== workload.messages) throw new Error(`${done} of ${workload.messages} were handled`);
  return done / elapsedMs * 1_000;
}

const rows: string[][] = [];
for (const workload of WORKLOADS) {
  const shape = `${workload.partitions} × ${workload.partitionConcurrency}`;
  const clients = CLIENTS.filter(({ name }) => `${name} ${workload.name} ${shape}`.includes(only));
  if (clients.length === 0) continue;
  const topic = await fillTopic(workload);
  for (const client of clients) {
    // The fences take turns, so that a slow spell of the machine falls on all of them.
    const rates = FENCES.map((): number[] => []);
    for (let round = 0; round < Number(rounds); round++) {
      for (const [i, fence] of FENCES.entries()) {
        rates[i].push(await measure(client, fence, workload, topic));
      }
    }
    const [plain, ...fenced] = rates.map(median);
    const cells = fenced.flatMap((rate) => [figure(rate), (rate / plain).toFixed(2)]);
    rows.push([client.name, workload.name, shape, figure(plain), ...cells]);
    console.error(rows.at(-1)!.join("  "));
  }
}

const labels = ["client", "handler", "partitions × handlers"];
console.log(`\nMessages a second, median of ${rounds}. ${machine()}\n`);
console.log(
  markdownTable([...labels, "no fence", "in process", "ratio", "edge", "ratio"], rows, 3),
);
