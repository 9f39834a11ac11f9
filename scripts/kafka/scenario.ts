// What every scenario needs: fresh names, messages to read, and a view of the broker's state.
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import kafkajs, { type Admin, type Kafka } from "kafkajs";

/** The environment variable that gives the scenarios their broker, as `host:port`. */
export const ADDRESS_VARIABLE = "FENCELINE_KAFKA";

/** The `host:port` of the broker that `deno task test:kafka` started. */
export function brokerAddress(): string {
  const address = Deno.env.get(ADDRESS_VARIABLE);
  if (!address) throw new Error(`${ADDRESS_VARIABLE} is not set: run \`deno task test:kafka\``);
  return address;
}

/** A kafkajs client that logs nothing and is patient with a busy machine. */
export function kafkajsClient(clientId = "scenario", address = brokerAddress()): Kafka {
  return new kafkajs.Kafka({
    clientId,
    brokers: [address],
    logLevel: kafkajs.logLevel.NOTHING,
    connectionTimeout: 20_000,
    retry: { initialRetryTime: 50, retries: 10 },
  });
}

/** A name for a topic or a group that no other scenario, or earlier run, has used. */
export function uniqueName(prefix: string): string {
  return `${prefix}-${crypto.randomUUID().slice(0, 8)}`;
}

/** Runs `action` with a connected admin client. */
export async function withAdmin<T>(
  action: (admin: Admin) => Promise<T>,
  address = brokerAddress(),
): Promise<T> {
  const admin = kafkajsClient("admin", address).admin();
  await admin.connect();
  try {
    return await action(admin);
  } finally {
    await admin.disconnect();
  }
}

/** Creates a topic and gives its name. `layout` is a partition count, or each partition's node. */
export function createTopic(layout: number | number[], address = brokerAddress()): Promise<string> {
  const topic = uniqueName("topic");
  const shape = typeof layout === "number" ? { numPartitions: layout } : {
    replicaAssignment: layout.map((node, partition) => ({ partition, replicas: [node] })),
  };
  return withAdmin(async (admin) => {
    await admin.createTopics({ topics: [{ topic, ...shape }], waitForLeaders: false });
    await until(`${topic} can be read`, () => admin.fetchTopicOffsets(topic).catch(() => false));
    return topic;
  }, address);
}

/** Appends messages to a topic, in order. */
export async function produce(
  topic: string,
  messages: { partition: number; value: string }[],
  address = brokerAddress(),
): Promise<void> {
  const producer = kafkajsClient("producer", address).producer({
    createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
  });
  await producer.connect();
  try {
    await producer.send({ topic, messages });
  } finally {
    await producer.disconnect();
  }
}

/** A group's committed offset on each partition of a topic, in order; -1 where it has none. */
export async function committedOffsets(groupId: string, topic: string): Promise<number[]> {
  const [{ partitions }] = await withAdmin((admin) =>
    admin.fetchOffsets({ groupId, topics: [topic] })
  );
  return partitions.sort((a, b) => a.partition - b.partition).map(({ offset }) => Number(offset));
}

/**
 * Waits for `probe` to give something truthy, and gives that. The time limit is only for failures,
 * whose message shows what `state` gives.
 */
export async function until<T>(
  what: string,
  probe: () => T | Promise<T>,
  { timeoutMs = 60_000, state }: { timeoutMs?: number; state?: () => unknown } = {},
): Promise<Exclude<NonNullable<T>, false>> {
  const deadline = performance.now() + timeoutMs;
  do {
    const result = await probe();
    if (result) return result as Exclude<NonNullable<T>, false>;
    await sleep(25);
  } while (performance.now() < deadline);
  const details = state ? `: ${inspect(state(), { depth: 6 })}` : "";
  throw new Error(`Timed out waiting until ${what}${details}`);
}
