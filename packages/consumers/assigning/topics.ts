import type { Topic } from "@fenceline/assignors";

/** A Metadata response, reduced to what assignment needs. */
export interface Metadata {
  brokers: readonly { nodeId: number; rack?: string | null }[];
  topics: readonly TopicMetadata[];
}

/** One topic of a Metadata response. Its partitions come in any order. */
export interface TopicMetadata {
  name: string;
  errorCode: number;
  partitions: readonly { index: number; replicas: readonly number[] }[];
}

/** Asks the cluster about topics. It creates none, and a topic's error fails no other topic. */
export type FetchMetadata = (names: string[]) => Promise<Metadata>;

const TOPIC_AUTHORIZATION_FAILED = 29;

/**
 * Those of the named topics that exist, with their replicas' racks.
 *
 * @throws {Error} if this client may not see one: to leave it out would leave it without a reader.
 */
export async function describeTopics(names: string[], fetch: FetchMetadata): Promise<Topic[]> {
  // An empty list asks for every topic in the cluster.
  if (names.length === 0) return [];
  const { brokers, topics } = await fetch(names);
  const forbidden = topics.filter(({ errorCode }) => errorCode === TOPIC_AUTHORIZATION_FAILED);
  if (forbidden.length > 0) {
    const list = forbidden.map(({ name }) => JSON.stringify(name)).join(", ");
    throw new Error(
      `This consumer leads its group, so it needs the Describe permission on ${list}, ` +
        "to which a member subscribes",
    );
  }
  const racksOf = rackFinder(brokers);
  return topics.filter(({ partitions }) => partitions.length > 0).map(({ name, partitions }) => {
    const racks = new Array<readonly string[]>(partitions.length);
    for (const { index, replicas } of partitions) racks[index] = racksOf(replicas);
    return { name, partitions: partitions.length, racks };
  });
}

/** A list of replicas, and the longer lists that start with it. */
interface ReplicaList {
  racks: readonly string[];
  longer: Map<number, ReplicaList>;
}

/** Partitions far outnumber distinct lists of replicas, so equal lists share one array of racks. */
function rackFinder(
  brokers: Metadata["brokers"],
): (replicas: readonly number[]) => readonly string[] {
  const rackOf = new Map(brokers.map(({ nodeId, rack }) => [nodeId, rack]));
  const empty: ReplicaList = { racks: [], longer: new Map() };
  return (replicas) => {
    let list = empty;
    for (const node of replicas) {
      let next = list.longer.get(node);
      if (!next) {
        next = { racks: list.racks.concat(rackOf.get(node) || []), longer: new Map() };
        list.longer.set(node, next);
      }
      list = next;
    }
    return list.racks;
  };
}
