// kafkajs's events do not say which generation an assignment belongs to, so we listen to its
// requests to the coordinator. Those methods are internal: the reason for the narrow peer range.
import type { TopicPartitions } from "@fenceline/assignors/protocol";
import type { Broker, Cluster } from "kafkajs";
import { assignedPartitions } from "../assigning/claims.ts";
import { systemClock } from "../fenced/clock.ts";
import type { Confirmation } from "../fenced/source.ts";

/** A successful SyncGroup. */
export interface Sync extends Confirmation {
  /** The name of the strategy that the group chose. */
  protocol: string;
  partitions: readonly TopicPartitions[];
}

/** kafkajs waits for the promises that these give. */
export interface GroupListener {
  /** Before a JoinGroup. The id is empty for a member that is new, or that the group has dropped. */
  joining?(member: { memberId: string }): void | Promise<void>;
  /** After every successful SyncGroup, before kafkajs acts on it. */
  synced?(sync: Sync): void | Promise<void>;
  /** Asked after `synced`, and after `heartbeat`. True makes it join again. */
  needsRejoin?(): Promise<boolean>;
  /** After a successful heartbeat. */
  heartbeat?(heartbeat: Confirmation): void;
  /** After a heartbeat that failed. */
  heartbeatFailed?(error: unknown): void;
  /** Takes the place of the commit by which kafkajs erases an offset that is out of range. */
  outOfRange?(): Promise<void>;
  /** Before a LeaveGroup. */
  leaving?(): void | Promise<void>;
}

interface MemberRequest {
  groupId: string;
  memberId: string;
}

/** The methods of kafkajs's `Broker` that its types leave out. */
interface Coordinator extends Broker {
  joinGroup(request: MemberRequest): Promise<{ groupProtocol: string }>;
  syncGroup(
    request: MemberRequest & { generationId: number },
  ): Promise<{ memberAssignment: Uint8Array | null }>;
  heartbeat(request: MemberRequest & { groupGenerationId: number }): Promise<unknown>;
  leaveGroup(request: MemberRequest): Promise<unknown>;
}

const watches = new WeakMap<Cluster, GroupWatch>();

/** Tells `listener` of one consumer's membership. Each consumer has a `Cluster` of its own. */
export function watchGroup(cluster: Cluster, listener: GroupListener): void {
  const watch = watches.get(cluster) ?? new GroupWatch(cluster);
  watches.set(cluster, watch);
  watch.listeners.push(listener);
}

class GroupWatch {
  readonly listeners: GroupListener[] = [];
  readonly #wrapped = new WeakSet<Broker>();
  #rejoinBeforeFetch = false;

  constructor(cluster: Cluster) {
    const find = cluster.findGroupCoordinator.bind(cluster);
    cluster.findGroupCoordinator = async (group) => {
      const coordinator = await find(group);
      if (!this.#wrapped.has(coordinator)) this.#wrap(coordinator as Coordinator);
      return coordinator;
    };

    // kafkajs calls this before it fetches. To fail the SyncGroup instead would use up a retry and
    // wait out a backoff, so a few handovers in a row would crash the consumer.
    const getNodeIds = cluster.getNodeIds.bind(cluster);
    cluster.getNodeIds = () => {
      if (this.#rejoinBeforeFetch) throw rebalanceInProgress();
      return getNodeIds();
    };
  }

  async #needsRejoin(): Promise<boolean> {
    const answers = await Promise.all(this.listeners.map((listener) => listener.needsRejoin?.()));
    return answers.includes(true);
  }

  #wrap(coordinator: Coordinator): void {
    this.#wrapped.add(coordinator);
    const { joinGroup, syncGroup, heartbeat, offsetCommit, leaveGroup } = coordinator;
    let protocol = "";

    coordinator.joinGroup = async (request) => {
      for (const listener of this.listeners) await listener.joining?.(request);
      const response = await joinGroup.call(coordinator, request);
      protocol = response.groupProtocol;
      return response;
    };

    coordinator.syncGroup = async (request) => {
      const { memberId, generationId: generation } = request;
      const sentAt = systemClock.now();
      const response = await syncGroup.call(coordinator, request);
      const partitions = assignedPartitions(response.memberAssignment);
      for (const listener of this.listeners) {
        await listener.synced?.({ memberId, generation, protocol, partitions, sentAt });
      }
      this.#rejoinBeforeFetch = await this.#needsRejoin();
      return response;
    };

    coordinator.heartbeat = async (request) => {
      const { memberId, groupGenerationId: generation } = request;
      const sentAt = systemClock.now();
      const response = await heartbeat.call(coordinator, request).catch((error) => {
        for (const listener of this.listeners) listener.heartbeatFailed?.(error);
        throw error;
      });
      for (const listener of this.listeners) listener.heartbeat?.({ memberId, generation, sentAt });
      if (await this.#needsRejoin()) throw rebalanceInProgress();
      return response;
    };

    coordinator.offsetCommit = (request) => {
      const erases = Number(request.topics[0]?.partitions[0]?.offset) < 0;
      const listener = erases && this.listeners.find((listener) => listener.outOfRange);
      return listener ? listener.outOfRange!() : offsetCommit.call(coordinator, request);
    };

    coordinator.leaveGroup = async (request) => {
      for (const listener of this.listeners) await listener.leaving?.();
      return leaveGroup.call(coordinator, request);
    };
  }
}

/** kafkajs knows the error by its `type`, so this needs no import of kafkajs's classes. */
function rebalanceInProgress(): Error {
  const error = new Error("The assignment needs another round");
  return Object.assign(error, { type: "REBALANCE_IN_PROGRESS", retriable: true });
}
