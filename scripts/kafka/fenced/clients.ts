// The ways in which a fenced consumer can be in a group, behind one function.
import type { Buffer } from "node:buffer";
import { assignorNamed } from "@fenceline/assignors";
import * as kafkajs from "@fenceline/consumers/kafkajs";
import * as platformatic from "@fenceline/consumers/platformatic";
import { Consumer, type Deserializers } from "@platformatic/kafka";
import type { ConsumerConfig } from "kafkajs";
import { brokerAddress, kafkajsClient } from "../scenario.ts";
import { type CommitTamperer, tamperWithKafkajs, tamperWithPlatformatic } from "./tampering.ts";

export interface Variant {
  client: "kafkajs" | "platformatic";
  strategy: "sticky" | "cooperative-sticky" | "KIP-848";
}

export const KAFKAJS: Variant = { client: "kafkajs", strategy: "sticky" };
export const PLATFORMATIC: Variant = { client: "platformatic", strategy: "cooperative-sticky" };
export const KIP_848: Variant = { client: "platformatic", strategy: "KIP-848" };
export const BOTH_CLIENTS: Variant[] = [KAFKAJS, PLATFORMATIC];
export const CLASSIC_VARIANTS: Variant[] = [
  ...BOTH_CLIENTS,
  { client: "kafkajs", strategy: "cooperative-sticky" },
  { client: "platformatic", strategy: "sticky" },
];
export const ALL_VARIANTS: Variant[] = [...CLASSIC_VARIANTS, KIP_848];

export interface Member extends Variant {
  groupId: string;
  topic: string;
  /** The default outlasts any stall of a busy machine. */
  sessionMs?: number;
  instanceId?: string;
}

/** What both clients' messages have. */
export interface AnyMessage {
  offset: string | bigint;
}

const HEARTBEAT_MS = 100;
const FETCH_WAIT_MS = 100;
const SESSION_MS = 45_000;

export function kafkajsConfig({ groupId, strategy, sessionMs }: Member): ConsumerConfig {
  return {
    groupId,
    partitionAssigners: [kafkajs.strategyFor(assignorNamed(strategy))],
    sessionTimeout: sessionMs ?? SESSION_MS,
    heartbeatInterval: HEARTBEAT_MS,
    maxWaitTimeInMs: FETCH_WAIT_MS,
  };
}

export function platformaticClient(
  { groupId, strategy, sessionMs, instanceId }: Member,
  deserializers: Partial<Deserializers<Buffer, Buffer, Buffer, Buffer>> = {},
): Consumer {
  const group = strategy === "KIP-848" ? { groupProtocol: "consumer" as const } : {
    ...platformatic.assignWith(assignorNamed(strategy)),
    sessionTimeout: sessionMs ?? SESSION_MS,
    heartbeatInterval: HEARTBEAT_MS,
  };
  return new Consumer({
    ...group,
    clientId: "scenario",
    bootstrapBrokers: [brokerAddress()],
    groupId,
    deserializers,
    groupInstanceId: instanceId,
    connectTimeout: SESSION_MS,
    maxWaitTime: FETCH_WAIT_MS,
    retries: 10,
    retryDelay: 100,
  });
}

export function consumeAs(
  member: Member,
  fencing: kafkajs.FencingOptions<AnyMessage>,
  tamper?: CommitTamperer,
): kafkajs.FencedConsumer {
  const options = { topics: [member.topic], commitIntervalMs: 50, ...fencing };
  if (member.client === "platformatic") {
    const client = platformaticClient(member);
    if (tamper) tamperWithPlatformatic(client, tamper);
    return platformatic.consumeFenced(client, options);
  }
  const config = kafkajsConfig(member);
  return kafkajs.consumeFenced(
    kafkajsClient(),
    tamper ? tamperWithKafkajs(config, tamper) : config,
    options,
  );
}

/** Runs a scenario for several variants at once, each as a step of one test. */
export function testEach(
  name: string,
  variants: Variant[],
  scenario: (variant: Variant) => Promise<void>,
): void {
  Deno.test(name, async (test) => {
    await Promise.all(variants.map((variant) =>
      test.step({
        name: `${variant.client}, ${variant.strategy}`,
        fn: () => scenario(variant),
        sanitizeExit: false,
      })
    ));
  });
}
