import { type Assignment, assignorNamed } from "@fenceline/assignors";
import {
  assignEncoded,
  decodeSubscription,
  encodeAssignment,
  memberFrom,
} from "@fenceline/assignors/protocol";
import { type Job, type Order, serve } from "./serve.ts";

function encodedJob({ strategy, topics, members }: Order): Job<Map<string, Uint8Array>> {
  const assignor = assignorNamed(strategy);
  return { run: () => assignEncoded(assignor, topics, members), replies: (replies) => replies };
}

function decodedJob({ strategy, topics, members }: Order): Job<Assignment> {
  const assignor = assignorNamed(strategy);
  // Decoded one by one, as the peers' are, so that members share no string and no array.
  const group = {
    topics,
    members: members.map((m) => memberFrom(assignor, m, decodeSubscription(m.metadata))),
  };
  return {
    run: () => assignor.assign(group),
    replies: (result) =>
      Array.from(result, ([id, partitions]) => [id, encodeAssignment({ partitions })]),
  };
}

await serve((order) => order.encoded ? encodedJob(order) : decodedJob(order));
