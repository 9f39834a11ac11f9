import { setTimeout as sleep } from "node:timers/promises";
import { roundRobin, type TopicPartitions } from "@fenceline/assignors";
import {
  type Consumer,
  defaultConsumerOptions,
  type GroupOptions,
  kOptions,
  ListOffsetTimestamps,
  type Message,
  type offsetCommitV9,
  type Offsets,
} from "@platformatic/kafka";
import { backoffMs } from "../fenced/clock.ts";
import { Consumption } from "../fenced/consumption.ts";
import { REBALANCE_ERRORS } from "../fenced/group_errors.ts";
import type { Settings } from "../fenced/settings.ts";
import { byTopic, type Membership, type Position, type Source } from "../fenced/source.ts";
import { assignWith } from "./assign_with.ts";
import { watchClassicGroup } from "./classic_group.ts";
import { watchConsumerGroup } from "./consumer_group.ts";
import { isAnswer, isPassing } from "./errors.ts";
import { Feed, type Subscription } from "./feed.ts";
import { sendRequest } from "./intercept.ts";

/** How long a first join may hold up a stop. */
const FIRST_JOIN_GRACE_MS = 5_000;

/** Feeds a `Consumption` from a `Consumer`, which it runs and closes. */
export class PlatformaticSource implements Source<Message> {
  readonly consumption: Consumption<Message>;
  readonly #client: Consumer;
  readonly #feed: Feed;

  constructor(client: Consumer, subscription: Subscription, settings: Settings<Message>) {
    this.#client = client;
    const consumption = this.consumption = new Consumption<Message>(this, settings);
    if (client[kOptions].groupProtocol === "consumer") watchConsumerGroup(client, consumption);
    else {
      replaceDefaultAssigner(client);
      watchClassicGroup(client, consumption);
    }
    // The client emits this when it has given up rejoining, and sends no heartbeat after that.
    client.on("error", (error) => void this.#rejoin(error));
    this.#feed = new Feed(client, subscription, consumption);
  }

  offsetOf({ offset }: Message): number {
    return Number(offset);
  }

  sizeOf(message: Message): number {
    return this.#feed.fetches.sizeOf(message);
  }

  async committedOffsets(partitions: TopicPartitions[]): Promise<Position[]> {
    const topics = partitions.map(({ topic, partitions }) => ({
      topic,
      partitions: [...partitions],
    }));
    return asPositions(partitions, await this.#client.listCommittedOffsets({ topics }));
  }

  async logOffsets(partitions: TopicPartitions[], edge: "start" | "end"): Promise<Position[]> {
    const offsets = await this.#client.listOffsets({
      topics: partitions.map(({ topic }) => topic),
      partitions: Object.fromEntries(partitions.map((of) => [of.topic, [...of.partitions]])),
      timestamp: edge === "start" ? ListOffsetTimestamps.EARLIEST : ListOffsetTimestamps.LATEST,
    });
    return asPositions(partitions, offsets);
  }

  /** Not the client's `commit`, which rejoins and then repeats itself in the new generation. */
  async commit({ memberId, generation }: Membership, positions: Position[]): Promise<void> {
    const client = this.#client;
    const topics = byTopic(positions, ({ partition, offset }) => ({
      partitionIndex: partition,
      committedOffset: BigInt(offset),
      committedLeaderEpoch: -1,
      committedMetadata: null,
    })).map(({ topic, partitions }) => ({ name: topic, partitions }));
    const coordinator = await client.findGroupCoordinator();
    const connection = (await client.connectToBrokers([coordinator])).get(coordinator)!;
    await sendRequest<offsetCommitV9.OffsetCommitRequest, unknown>(
      client,
      connection,
      "OffsetCommit",
      [client.groupId, generation, memberId, client.groupInstanceId, topics],
    );
    this.#feed.noteCommit(positions);
  }

  isRebalancing(error: unknown): boolean {
    return isAnswer(error, REBALANCE_ERRORS);
  }

  fetchFrom(): void {
    this.#feed.reopen();
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#feed.close();
    // Until it has its member id the client cannot leave, and the group would wait a session for it.
    await Promise.race([this.#feed.started, sleep(FIRST_JOIN_GRACE_MS, undefined, { ref: false })]);
    // Closed in the middle of a KIP-848 join, it would try again for as long as it has no id.
    client.prependOnceListener("client:close", () => client.memberId ??= "");
    await client.close(true);
  }

  async #rejoin(error: Error, failures = 1): Promise<void> {
    if (this.#feed.closed) return;
    if (!isPassing(error)) return this.consumption.fail(error);
    this.consumption.report("Could not rejoin the group", error);
    await this.consumption.delay(backoffMs(failures));
    if (this.#feed.closed) return;
    this.#client.joinGroup({}, (error) => error && void this.#rejoin(error, failures + 1));
  }
}

/** The client's own `roundrobin` ignores what other members subscribe to, and topics that grow. */
function replaceDefaultAssigner({ [kOptions]: options }: Consumer): void {
  const { protocols, partitionAssigner, protocolsMetadata, assignmentUserData } =
    options as GroupOptions;
  const isDefault = protocols === defaultConsumerOptions.protocols &&
    !partitionAssigner && !protocolsMetadata && !assignmentUserData;
  if (isDefault) Object.assign(options, assignWith(roundRobin));
}

function asPositions(topics: TopicPartitions[], offsets: Offsets): Position[] {
  return topics.flatMap(({ topic, partitions }) =>
    partitions.map((partition) => (
      { topic, partition, offset: Number(offsets.get(topic)?.[partition]) }
    ))
  );
}
