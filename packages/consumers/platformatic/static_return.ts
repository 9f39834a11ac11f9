// A static member that restarts gets its old assignment back, and no rebalance. That is wrong if it
// stopped between two cooperative rounds, or has come back with other topics.
import type { Connection, Consumer, describeGroupsV5 } from "@platformatic/kafka";
import { leavesUnread } from "../assigning/claims.ts";
import { describeTopics } from "../assigning/topics.ts";
import { sendRequest } from "./intercept.ts";
import { fetchMetadata } from "./metadata.ts";

/** Whether the member holds only its own topics, and every partition of those has a reader. */
export async function assignmentStillFits(
  consumer: Consumer,
  connection: Connection,
): Promise<boolean> {
  const subscribed = consumer.topics.current;
  if (consumer.assignments?.some(({ topic }) => !subscribed.includes(topic))) return false;
  const { groups: [{ groupState, members }] } = await sendRequest<
    describeGroupsV5.DescribeGroupsRequest,
    describeGroupsV5.DescribeGroupsResponse
  >(consumer, connection, "DescribeGroups", [[consumer.groupId], false]);
  if (groupState !== "Stable") return false;
  const topics = await describeTopics(
    subscribed,
    (names) => fetchMetadata(consumer, connection, names),
  );
  return !leavesUnread(topics, members.map(({ memberAssignment }) => memberAssignment));
}
