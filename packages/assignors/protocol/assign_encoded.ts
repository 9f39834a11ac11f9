import type { Assignor, Member, Topic } from "../types.ts";
import { writeAssignment } from "./assignment.ts";
import { type MemberIdentity, readMember } from "./member.ts";
import { Reader, Vocabulary } from "./reader.ts";
import { type DecodedSubscription, readSubscription } from "./subscription.ts";
import { Writer } from "./writer.ts";

/** A member as the JoinGroup response lists it for the leader. */
export interface EncodedMember extends MemberIdentity {
  /** Its encoded subscription. */
  metadata: Uint8Array;
}

/**
 * The leader's whole job: JoinGroup's bytes in, and each member's bytes for SyncGroup out.
 * `topics` must cover what any member subscribes to, not only the leader.
 *
 * @throws {RangeError} naming the member, the field and the offset of a malformed subscription.
 *
 * @example
 * ```ts
 * import { assertEquals } from "@std/assert";
 * import { range } from "@fenceline/assignors";
 * import {
 *   assignEncoded,
 *   decodeAssignment,
 *   encodeSubscription,
 * } from "@fenceline/assignors/protocol";
 *
 * const metadata = encodeSubscription({ topics: ["orders"] });
 * const replies = assignEncoded(range, [{ name: "orders", partitions: 3 }], [
 *   { id: "a", metadata },
 *   { id: "b", metadata },
 * ]);
 * assertEquals(decodeAssignment(replies.get("b")!).partitions, [
 *   { topic: "orders", partitions: [2] },
 * ]);
 * ```
 */
export function assignEncoded(
  assignor: Assignor,
  topics: readonly Topic[],
  members: readonly EncodedMember[],
): Map<string, Uint8Array> {
  const assignment = assignor.assign({ topics, members: decodeMembers(assignor, members) });
  const writer = new Writer();
  const replies = new Map<string, Uint8Array>();
  for (const [id, partitions] of assignment) {
    replies.set(id, writeAssignment(writer, { partitions }));
  }
  return replies;
}

function decodeMembers(assignor: Assignor, members: readonly EncodedMember[]): Member[] {
  const vocabulary = new Vocabulary();
  return members.map((member) =>
    readMember(assignor, member, subscriptionOf(member, vocabulary), vocabulary)
  );
}

function subscriptionOf(member: EncodedMember, vocabulary: Vocabulary): DecodedSubscription {
  try {
    return readSubscription(new Reader(member.metadata, vocabulary));
  } catch (error) {
    const { message } = error as Error;
    const Kind = error instanceof TypeError ? TypeError : RangeError;
    throw new Kind(`metadata of member ${JSON.stringify(member.id)}: ${message}`, { cause: error });
  }
}
