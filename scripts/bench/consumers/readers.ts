// Each client, with fencing and without. All have their default fetch sizes and strategy,
// commit once a second, and run the same number of handlers on each partition.
import type { Fencer } from "@fenceline/ack-fencing";
import * as kafkajs from "@fenceline/consumers/kafkajs";
import * as platformatic from "@fenceline/consumers/platformatic";
import { Consumer } from "@platformatic/kafka";
import { kafkajsClient } from "../../kafka/scenario.ts";
import { times } from "../../random.ts";

export interface Run {
  address: string;
  groupId: string;
  topic: string;
  partitions: number;
  partitionConcurrency: number;
  handler(): unknown;
  /** Call it when a message is done with: handled and, if there is a fence, acked. */
  onDone(): void;
  onError(error: unknown): void;
}

type Stop = () => Promise<void>;

export interface Client {
  name: string;
  plain(run: Run): Promise<Stop>;
  fenced(run: Run, fence?: Fencer): Stop;
}

/** Only the wait at the end of the topic, which would slow stopping and nothing that is timed. */
const FETCH_WAIT_MS = 100;
const COMMIT_INTERVAL_MS = 1_000;

export const CLIENTS: Client[] = [{
  name: "kafkajs",
  // `eachBatch` is kafkajs at its fastest: `eachMessage` adds work for each message.
  async plain(run) {
    const client = kafkajsClient("bench", run.address).consumer(kafkajsConfig(run));
    await client.connect();
    await client.subscribe({ topic: run.topic, fromBeginning: true });
    await client.run({
      autoCommitInterval: COMMIT_INTERVAL_MS,
      partitionsConsumedConcurrently: run.partitions,
      eachBatch: async ({ batch }) => await new Workers(run).add(batch.messages.length),
    });
    return client.disconnect;
  },
  fenced(run, fence) {
    const kafka = kafkajsClient("bench", run.address);
    return kafkajs.consumeFenced(kafka, kafkajsConfig(run), fencing(run, fence)).stop;
  },
}, {
  name: "@platformatic/kafka",
  // It gets the benefit of no backpressure, and of commits that do not wait for the handlers.
  async plain(run) {
    const client = platformaticClient(run);
    const options = { mode: "earliest", autocommit: COMMIT_INTERVAL_MS } as const;
    const stream = await client.consume({ topics: [run.topic], ...options });
    const workers = times(run.partitions, () => new Workers(run));
    stream.on("error", run.onError).on("data", ({ partition }) => void workers[partition].add(1));
    return () => client.close(true);
  },
  fenced: (run, fence) =>
    platformatic.consumeFenced(platformaticClient(run), fencing(run, fence)).stop,
}];

/** Runs one partition's handlers, as a user would who has no fence. */
class Workers {
  #waiting = 0;
  #running = 0;

  constructor(readonly run: Run) {}

  add(messages: number): Promise<void> | undefined {
    this.#waiting += messages;
    const count = Math.min(this.#waiting, this.run.partitionConcurrency - this.#running);
    if (count > 0) return Promise.all(times(count, () => this.#work())).then(() => {});
  }

  async #work(): Promise<void> {
    this.#running++;
    while (this.#waiting > 0) {
      this.#waiting--;
      await this.run.handler();
      this.run.onDone();
    }
    this.#running--;
  }
}

function fencing(run: Run, fence?: Fencer): kafkajs.FencingOptions<unknown> & { topics: string[] } {
  const { topic, partitions, partitionConcurrency, handler, onDone, onError } = run;
  return {
    topics: [topic],
    fence,
    concurrency: partitions * partitionConcurrency,
    partitionConcurrency,
    handler,
    onAck: ({ outcome }) => outcome === "accepted" ? onDone() : onError(new Error(outcome)),
    onError,
  };
}

function kafkajsConfig({ groupId }: Run): { groupId: string; maxWaitTimeInMs: number } {
  return { groupId, maxWaitTimeInMs: FETCH_WAIT_MS };
}

function platformaticClient({ address, groupId }: Run): Consumer {
  return new Consumer({
    clientId: "bench",
    bootstrapBrokers: [address],
    groupId,
    maxWaitTime: FETCH_WAIT_MS,
  });
}
