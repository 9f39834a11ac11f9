import type { TopicPartitions } from "@fenceline/assignors";
import type { Claims, WireVector } from "../../packages/assignors/testing/java_wire.ts";
import type { JsonProcess } from "../json_process.ts";
import { type Random, times } from "../random.ts";
import { ODD_NAMES } from "./names.ts";

const INT32_EDGES = [0, 1, 2, 9, 10, 127, 128, 255, 256, 65_536, 2 ** 31 - 1];
const STRATEGIES = ["range", "roundrobin", "sticky", "cooperative-sticky"];

/** One random case of the wire protocol, with Java's answer. */
export function wireVector(java: JsonProcess, random: Random): Promise<WireVector> {
  return random.pick([written, written, read, read, joined, claimed])(java, random);
}

async function written(
  java: JsonProcess,
  random: Random,
): Promise<Extract<WireVector, { command: `write ${string}` }>> {
  const version = random.between(0, 4);
  const userData = random.pick([null, "", random.hex(2 * random.between(1, 9))]);
  const request = random.chance(0.6)
    ? { command: "write subscription" as const, input: { ...randomState(random), userData } }
    : { command: "write assignment" as const, input: { partitions: entries(random), userData } };
  return { ...request, version, hex: await java.ask({ ...request, version }) };
}

/** A message, perhaps damaged. */
async function read(java: JsonProcess, random: Random): Promise<WireVector> {
  const { command, hex } = await written(java, random);
  const request = {
    command: command === "write subscription" ? "read subscription" : "read assignment",
    hex: damage(hex, random),
  };
  return { ...request, value: await java.ask(request) } as WireVector;
}

async function joined(
  java: JsonProcess,
  random: Random,
  strategy: string = random.pick([...STRATEGIES, "sticky"]),
): Promise<Extract<WireVector, { command: "join" }>> {
  const { topics, rack, ...synced } = randomState(random);
  const input = random.chance(0.8) ? { topics, rack, ...synced } : { topics, rack };
  const hex = await java.ask<string>({ command: "join", strategy, input });
  if (strategy === "sticky" && "owned" in input) {
    // Java lists these topics in the order of a HashMap. We keep the caller's, so give us Java's.
    input.owned = (await java.ask<Claims>({ command: "read claims", strategy, hex })).owned;
  }
  return { command: "join", strategy, input, hex };
}

/** A subscription of any version whose user data, perhaps damaged, is that of a sticky strategy. */
async function claimed(java: JsonProcess, random: Random): Promise<WireVector> {
  const strategy = random.pick(["sticky", "cooperative-sticky"]);
  const sent = await joined(java, random, random.chance(0.9) ? strategy : undefined);
  const { userData } = await java.ask<{ userData: string | null }>({
    command: "read subscription",
    hex: sent.hex,
  });
  const hex = await java.ask<string>({
    command: "write subscription",
    version: random.between(0, 3),
    input: { ...randomState(random), userData: userData && damage(userData, random) },
  });
  const request = { command: "read claims", strategy, hex } as const;
  return { ...request, value: await java.ask<Claims>(request) };
}

function damage(hex: string, random: Random): string {
  const at = 2 * random.between(0, hex.length / 2 - 1);
  return random.pick([
    hex,
    hex + random.hex(2 * random.between(1, 5)),
    hex.slice(0, at),
    hex.slice(0, -8),
    `000${random.between(0, 5)}${hex.slice(4)}`,
    hex.slice(0, at) + random.pick(["00", "01", "7f", "ff"]) + hex.slice(at + 2),
  ]);
}

function randomState(random: Random): Claims & { topics: string[]; rack: string | null } {
  return {
    topics: times(random.between(0, 4), () => random.pick(ODD_NAMES)),
    owned: entries(random),
    generation: random.pick([-7, -1, ...INT32_EDGES]),
    rack: random.pick([null, "", "eu-1a", "r-😀"]),
  };
}

/** Unsorted, and at times with a topic twice, a partition twice, or an empty entry. */
function entries(random: Random): TopicPartitions[] {
  const topics = random.sample(ODD_NAMES, 5);
  return times(random.between(0, 4), () => ({
    topic: random.pick(topics),
    partitions: times(random.between(0, 4), () => random.pick(INT32_EDGES)),
  }));
}
