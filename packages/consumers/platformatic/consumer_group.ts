// Under KIP-848 one request does everything, and the client keeps its member epoch private.
import type { TopicPartitions } from "@fenceline/assignors";
import {
  ConfigResourceTypes,
  type Connection,
  type Consumer,
  type consumerGroupHeartbeatV1 as heartbeat,
  type describeConfigsV4,
  protocolErrors,
  type ResponseError,
} from "@platformatic/kafka";
import { systemClock } from "../fenced/clock.ts";
import type { Consumption } from "../fenced/consumption.ts";
import { heedExpulsion, isAnswer } from "./errors.ts";
import { intercept, sendRequest } from "./intercept.ts";
import { learnPartitions, topicNames } from "./metadata.ts";

type Request = heartbeat.ConsumerGroupHeartbeatRequest;
type Response = heartbeat.ConsumerGroupHeartbeatResponse;

/** Tells `consumption` of the client's member epochs and assignments in a KIP-848 group. */
export function watchConsumerGroup<Message>(
  client: Consumer,
  consumption: Consumption<Message>,
): void {
  let partitions: TopicPartitions[] = [];
  let reported = "";
  let sessionMs: Promise<number> | undefined;
  let replies: Promise<unknown> = Promise.resolve();

  async function exchange(
    request: Request,
    send: (request: Request) => Promise<Response>,
    connection: Connection,
  ): Promise<Response> {
    const [, sentId, sentEpoch, , , rebalanceMs] = request;
    // Leaving a partition out of a heartbeat is what hands it to its next owner.
    await consumption.handedOver();
    const sentAt = systemClock.now();
    const response = await send(request).catch((error) => {
      reported = "";
      rejoinIfUnknown(error);
      return heedExpulsion(error, consumption);
    });
    if (response.assignment) partitions = await named(client, response.assignment);
    else if (sentEpoch === 0) partitions = [];
    // Kafka's default bounds keep a session at least three heartbeats long.
    sessionMs ??= sessionTimeoutMs(client, connection).catch(() =>
      3 * response.heartbeatIntervalMs
    );
    const leaseMs = Math.min(await sessionMs, rebalanceMs);
    const member = { memberId: response.memberId ?? sentId, generation: response.memberEpoch };
    const followsLast = sentEpoch > 0;
    const state = JSON.stringify([member, partitions]);
    if (followsLast && state === reported) consumption.confirmed({ ...member, sentAt });
    else consumption.assigned({ ...member, sentAt, partitions, leaseMs, followsLast });
    reported = state;
    return response;
  }

  intercept<Request, Response>(client, "ConsumerGroupHeartbeat", (request, send, connection) => {
    const leaves = request[2] < 0;
    if (leaves) return send(request);
    // The client overlaps its heartbeats, and an older assignment must not follow a newer one.
    const reply = replies.then(() => exchange(request, send, connection));
    replies = reply.catch(() => {});
    return reply;
  });
}

/** The client starts afresh only when fenced, and would repeat a dead member's heartbeat for ever. */
function rejoinIfUnknown(error: ResponseError): void {
  if (!isAnswer(error, ["UNKNOWN_MEMBER_ID"])) return;
  error.response.errorCode = protocolErrors.FENCED_MEMBER_EPOCH.code;
}

async function named(
  client: Consumer,
  { topicPartitions }: heartbeat.ConsumerGroupHeartbeatResponseAssignment,
): Promise<TopicPartitions[]> {
  const names = await topicNames(client);
  const assigned = topicPartitions
    .filter(({ topicId }) => names.has(topicId))
    .map(({ topicId, partitions }) => ({ topic: names.get(topicId)!, partitions }));
  await learnPartitions(client, assigned);
  return assigned;
}

/** It is the broker's setting. Reading it takes the DescribeConfigs right on the group. */
async function sessionTimeoutMs(client: Consumer, connection: Connection): Promise<number> {
  const resource = {
    resourceType: ConfigResourceTypes.GROUP,
    resourceName: client.groupId,
    configurationKeys: ["consumer.session.timeout.ms"],
  };
  const { results } = await sendRequest<
    describeConfigsV4.DescribeConfigsRequest,
    describeConfigsV4.DescribeConfigsResponse
  >(client, connection, "DescribeConfigs", [[resource], false, false]);
  const timeoutMs = Number(results[0].configs[0]?.value);
  if (timeoutMs > 0) return timeoutMs;
  throw new Error("The broker did not tell the group's session timeout");
}
