// kafkajs's events do not say which generation an assignment belongs to, so we listen to its
// requests to the coordinator. Those methods are internal: the reason for the narrow peer range.
import { decodeAssignment, type TopicPartitions } from "@fenceline/assignors/protocol";
import type { Broker, Cluster } from "kafkajs";

/** The coordinator has accepted a request as from a member of this generation. */
export interface Confirmation {
  memberId: string;
  generation: number;
  /** When the request was sent, by `performance.now()`. */
  sentAt: number;
}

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
  /** Asked after `synced`, and after a heartbeat of kafkajs's own. True makes it join again. */
  needsRejoin?(): Promise<boolean>;
  /** After a successful heartbeat. */
  heartbeat?(heartbeat: Confirmation): void;
  /** Before a LeaveGroup. */
  leaving?(): void | Promise<void>;
}

/** What a listener may do in the member's name. */
export interface WatchedGroup {
  /** Sends a heartbeat now, in the generation of the last SyncGroup. Rejects if it is refused. */
  heartbeat(): Promise<void>;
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
export function watchGroup(cluster: Cluster, listener: GroupListener): WatchedGroup {
  const watch = watches.get(cluster) ?? new GroupWatch(cluster);
  watches.set(cluster, watch);
  watch.listeners.push(listener);
  return watch;
}

class GroupWatch implements WatchedGroup {
  readonly listeners: GroupListener[] = [];
  readonly #wrapped = new WeakSet<Broker>();
  #sendHeartbeat?: () => Promise<unknown>;

  constructor(cluster: Cluster) {
    const find = cluster.findGroupCoordinator.bind(cluster);
    cluster.findGroupCoordinator = async (group) => {
      const coordinator = await find(group);
      if (!this.#wrapped.has(coordinator)) this.#wrap(coordinator as Coordinator);
      return coordinator;
    };
  }

  async heartbeat(): Promise<void> {
    if (!this.#sendHeartbeat) throw new Error("The consumer has not joined its group");
    await this.#sendHeartbeat();
  }

  async #rejoinIfNeeded(): Promise<void> {
    for (const listener of this.listeners) {
      if (await listener.needsRejoin?.()) throw rebalanceInProgress();
    }
  }

  #wrap(coordinator: Coordinator): void {
    this.#wrapped.add(coordinator);
    const { joinGroup, syncGroup, heartbeat, leaveGroup } = coordinator;
    let protocol = "";

    const confirm: Coordinator["heartbeat"] = async (request) => {
      const { memberId, groupGenerationId: generation } = request;
      const sentAt = performance.now();
      const response = await heartbeat.call(coordinator, request);
      for (const listener of this.listeners) listener.heartbeat?.({ memberId, generation, sentAt });
      return response;
    };

    coordinator.joinGroup = async (request) => {
      for (const listener of this.listeners) await listener.joining?.(request);
      const response = await joinGroup.call(coordinator, request);
      protocol = response.groupProtocol;
      return response;
    };

    coordinator.syncGroup = async (request) => {
      const { groupId, memberId, generationId: generation } = request;
      const sentAt = performance.now();
      const response = await syncGroup.call(coordinator, request);
      this.#sendHeartbeat = () => confirm({ groupId, memberId, groupGenerationId: generation });
      // A member that the leader left out, as kafkajs's own assigner does, gets no bytes at all.
      const bytes = response.memberAssignment;
      const partitions = bytes?.length ? decodeAssignment(bytes).partitions : [];
      for (const listener of this.listeners) {
        await listener.synced?.({ memberId, generation, protocol, partitions, sentAt });
      }
      await this.#rejoinIfNeeded();
      return response;
    };

    coordinator.heartbeat = async (request) => {
      const response = await confirm(request);
      await this.#rejoinIfNeeded();
      return response;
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
