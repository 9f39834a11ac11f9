import type { Claim, Delivery } from "@fenceline/ack-fencing";

export type Method = "deliver" | "validate" | "acknowledge";

export interface Scenario {
  label: string;
  method: Method;
  /** What every item must be answered with. */
  outcome: "opened" | "valid" | "accepted" | "stale-generation";
  batchSize: number;
  /** Whether a batch takes its partitions in turn, rather than all from one. */
  mixed?: boolean;
}

/** How one batch was answered, and after how many milliseconds. */
export interface Timing {
  elapsedMs: number;
  latenciesMs: number[];
}

/** Something that fences acks, holding `CLAIMS`. */
export interface Contender extends AsyncDisposable {
  name: string;
  /** Sends every batch, and throws unless each item got this outcome. Only the sending is timed. */
  send(method: Method, batches: Delivery[][], outcome: Scenario["outcome"]): Promise<Timing>;
}

export const SCENARIOS: readonly Scenario[] = [
  ...[1, 100, 1000].flatMap((batchSize): Scenario[] => [
    { label: "accepted", method: "acknowledge", outcome: "accepted", batchSize },
    { label: "stale", method: "acknowledge", outcome: "stale-generation", batchSize },
    { label: "validate", method: "validate", outcome: "valid", batchSize },
  ]),
  {
    label: "accepted, mixed partitions",
    method: "acknowledge",
    outcome: "accepted",
    batchSize: 1000,
    mixed: true,
  },
  { label: "deliver", method: "deliver", outcome: "opened", batchSize: 1000 },
];

const TOPIC = "payments.orders";
const PARTITIONS = 12;
const STALE_GENERATION = 6;
const GENERATION = 7;

/** A change of owner, so that there is a generation to be stale in. */
export const CLAIMS: readonly Claim[] = [STALE_GENERATION, GENERATION].map((groupGeneration) => ({
  memberId: `consumer-${groupGeneration}`,
  groupGeneration,
  partitions: [{ topic: TOPIC, partitions: [...Array(PARTITIONS).keys()] }],
}));

let nextOffset = 100_000_000;

/** Times one round of a scenario on fresh ids, opening them before and settling them after. */
export async function timeRound(contender: Contender, scenario: Scenario): Promise<Timing> {
  const { method, outcome } = scenario;
  const batches = freshBatches(scenario);
  const inBulk = scenario.batchSize === 1 ? [batches.flat()] : batches;
  const needsOpen = outcome === "accepted" || outcome === "valid";
  const leavesOpen = outcome === "opened" || outcome === "valid";
  if (needsOpen) await contender.send("deliver", inBulk, "opened");
  const timing = await contender.send(method, batches, outcome);
  if (leavesOpen) await contender.send("acknowledge", inBulk, "accepted");
  return timing;
}

function freshBatches({ batchSize, mixed, outcome }: Scenario): Delivery[][] {
  // As many as a group holds open, or as take a fraction of a second one by one.
  const length = Math.min(48_000 / batchSize, 1000);
  const generation = outcome === "stale-generation" ? STALE_GENERATION : GENERATION;
  return Array.from({ length }, (_, batch) =>
    Array.from({ length: batchSize }, (_, item) => ({
      topic: TOPIC,
      partition: (mixed ? item : batch) % PARTITIONS,
      generation,
      messageId: `${nextOffset++}:0`,
    })));
}
