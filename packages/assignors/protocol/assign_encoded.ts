import { assignLazily } from "../assignor.ts";
import { checkArray, mistyped, shown } from "../group/checks.ts";
import type { Assignor, Member, Topic } from "../types.ts";
import { writeAssignment } from "./assignment.ts";
import { type MemberIdentity, readMember } from "./member.ts";
import { Reader, Vocabulary } from "./reader.ts";
import { readSubscription, readTopics } from "./subscription.ts";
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
  if (typeof assignor?.assign !== "function") throw mistyped("assignor", "an Assignor", assignor);
  const assignment = assignLazily(assignor, { topics, members: decodeMembers(assignor, members) });
  const writer = new Writer();
  const replies = new Map<string, Uint8Array>();
  for (const [id, partitions] of assignment) {
    replies.set(id, writeAssignment(writer, { partitions }));
  }
  return replies;
}

/**
 * Every topic that some member subscribes to, sorted: those that the leader must look up before it
 * calls {@linkcode assignEncoded}.
 *
 * @throws {RangeError} naming the member, the field and the offset of a malformed subscription.
 */
export function subscribedTopics(members: readonly EncodedMember[]): string[] {
  const vocabulary = new Vocabulary();
  const lists = new Set(
    checkArray("members", members).map((member) => readMetadata(member, vocabulary, readTopics)),
  );
  const topics = new Set<string>();
  for (const list of lists) for (const topic of list) topics.add(topic);
  return [...topics].sort();
}

function decodeMembers(assignor: Assignor, members: readonly EncodedMember[]): Member[] {
  const vocabulary = new Vocabulary();
  return checkArray("members", members).map((member) =>
    readMember(assignor, member, readMetadata(member, vocabulary, readSubscription), vocabulary)
  );
}

function readMetadata<T>(
  member: EncodedMember,
  vocabulary: Vocabulary,
  read: (reader: Reader) => T,
): T {
  try {
    return read(new Reader(member?.metadata, vocabulary));
  } catch (error) {
    const { message } = error as Error;
    const Kind = error instanceof TypeError ? TypeError : RangeError;
    throw new Kind(`metadata of member ${shown(member?.id)}: ${message}`, { cause: error });
  }
}
