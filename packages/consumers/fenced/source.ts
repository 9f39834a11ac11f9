// What the core needs from a Kafka client. An adapter implements it, and reports to `Consumption`.
import type { TopicPartitions } from "@fenceline/ack-fencing";

export interface Partition {
  topic: string;
  partition: number;
}

export interface Position extends Partition {
  offset: number;
}

/** Who we are to the broker, as of one SyncGroup. */
export interface Membership {
  memberId: string;
  /** The group's generation, or a KIP-848 member epoch. */
  generation: number;
}

/** A request that the coordinator accepted from this member. */
export interface Confirmation extends Membership {
  /** When it was sent, by the core's clock. */
  sentAt: number;
}

export interface Assignment extends Confirmation {
  partitions: readonly TopicPartitions[];
  /** For how long after a confirmation the broker cannot have given our partitions away. */
  leaseMs: number;
  /** Set under KIP-848, whose epochs skip numbers without the member having missed anything. */
  followsLast?: boolean;
}

/** The group's committed offset on a partition that has none. */
export const NO_OFFSET = -1;

export interface Source<Message> {
  offsetOf(message: Message): number;
  /** Roughly how many bytes a message keeps in memory. */
  sizeOf(message: Message): number;
  committedOffsets(partitions: TopicPartitions[]): Promise<Position[]>;
  logOffsets(partitions: TopicPartitions[], edge: "start" | "end"): Promise<Position[]>;
  /** One request, in exactly this member's name: a retry in a later generation could rewind. */
  commit(membership: Membership, positions: Position[]): Promise<void>;
  /** Whether a commit failed only because the group is rebalancing. */
  isRebalancing(error: unknown): boolean;
  /** From this call on, the messages received for these partitions start at or before these. */
  fetchFrom(positions: Position[]): void;
  /** Leaves the group and disconnects. */
  close(): Promise<void>;
}

/** Partition numbers hold no colon, so no two partitions share a key. */
export function keyOf({ topic, partition }: Partition): string {
  return `${partition}:${topic}`;
}

export function nameOf({ topic, partition }: Partition): string {
  return `${topic}[${partition}]`;
}

/** Groups items by topic, in the shape of Kafka's requests. */
export function byTopic<Item extends Partition, Value>(
  items: Iterable<Item>,
  valueOf: (item: Item) => Value,
): { topic: string; partitions: Value[] }[] {
  const topics = new Map<string, Value[]>();
  for (const item of items) {
    if (!topics.has(item.topic)) topics.set(item.topic, []);
    topics.get(item.topic)!.push(valueOf(item));
  }
  return Array.from(topics, ([topic, partitions]) => ({ topic, partitions }));
}

export function topicPartitions(items: Iterable<Partition>): TopicPartitions[] {
  return byTopic(items, ({ partition }) => partition);
}
