import type { Assignor } from "@fenceline/assignors";
import { type Consumer, consumerGroupChannel, type GroupOptions } from "@platformatic/kafka";
import { checkAssignor } from "../assigning/check_assignor.ts";
import { takePart } from "./participant.ts";

/** @ignore `deno doc` cannot link to another package's type. */
type ClientOptions = GroupOptions;

/** The options of a `Consumer` that choose its strategies. Any number of consumers can share them. */
export type AssignmentOptions = Required<
  Pick<ClientOptions, "protocols" | "partitionAssigner" | "partitionAssignerTopicsSelector">
>;

/** What each `assignWith` was given, by the `partitionAssigner` that it returned. */
const offers = new WeakMap<object, readonly Assignor[]>();
let subscribed = false;

/**
 * Options that make a consumer offer these strategies, the most preferred first. They apply to the
 * classic group protocol: under `groupProtocol: "consumer"`, the broker assigns.
 *
 * @throws {TypeError} if there is no assignor, or an argument is not one.
 *
 * @example
 * ```ts ignore
 * import { assignWith, cooperativeSticky } from "@fenceline/consumers/platformatic";
 * import { Consumer } from "@platformatic/kafka";
 *
 * const consumer = new Consumer({
 *   clientId: "billing-1",
 *   groupId: "billing",
 *   bootstrapBrokers: ["localhost:9092"],
 *   ...assignWith(cooperativeSticky),
 * });
 * await consumer.consume({ topics: ["orders"], mode: "committed" });
 * ```
 */
export function assignWith(...assignors: [Assignor, ...Assignor[]]): AssignmentOptions {
  if (assignors.length === 0) throw new TypeError("assignWith needs at least one assignor");
  assignors.forEach(checkAssignor);
  if (!subscribed) consumerGroupChannel.start.subscribe(onGroupOperation);
  subscribed = true;

  // These hooks cannot tell which consumer calls them or which strategy won, and cannot wait for
  // metadata. So they only stop the client's own assignment, and `takePart` does the work.
  const options: AssignmentOptions = {
    protocols: assignors.map(({ name }) => ({ name, version: 3 })),
    partitionAssigner: () => [],
    partitionAssignerTopicsSelector: () => [],
  };
  offers.set(options.partitionAssigner, assignors);
  return options;
}

/** The client's diagnostics channel is where options meet the consumer that joins with them. */
function onGroupOperation(event: unknown): void {
  const { client, operation, options } = event as {
    client: Consumer;
    operation: string;
    options: GroupOptions;
  };
  if (operation !== "joinGroup") return;
  const assignors = options.partitionAssigner && offers.get(options.partitionAssigner);
  takePart(client, assignors);
}
