// The steps of docs/changing-strategy.md, on a live group.
import { assertEquals } from "@std/assert";
import { createTopic } from "../scenario.ts";
import { stopJavaMembers } from "./java_member.ts";
import { type Client, MixedGroup } from "./mixed_group.ts";

Deno.test.afterAll(stopJavaMembers);

/** What the members offer in each deployment, and what the group uses once all of them do. */
type Deployment = { offer: string[]; protocol: string };

/** Restarts three members one at a time for each deployment after the first. */
async function roll(clients: Client[], [first, ...later]: Deployment[]): Promise<void> {
  await using group = new MixedGroup([await createTopic(6)]);
  const names: string[] = [];
  for (const client of clients) names.push(await group.join(client, first.offer));
  assertEquals((await group.settled()).protocol, first.protocol);

  for (const { offer, protocol } of later) {
    for (const [index, client] of clients.entries()) {
      const before = await group.settled();
      await group.leave(names[index]);
      const after = await group.settled();
      if (after.protocol.endsWith("sticky")) {
        // Even in the rebalance that changes the strategy, those that stay keep what they held.
        for (const [name, { holds }] of after.members) {
          // A Java member that also offers an eager strategy claims nothing under a cooperative one.
          if (name.startsWith("java")) continue;
          const lost = before.members.get(name)!.holds.filter((held) => !holds.includes(held));
          assertEquals(lost, [], name);
        }
      }
      names[index] = await group.join(client, offer);
      await group.assertOneReaderEach();
    }
    assertEquals((await group.settled()).protocol, protocol);
  }
}

for (const strategy of ["roundrobin", "sticky"]) {
  Deno.test(`kafkajs goes from its default to ${strategy} over the bridge`, () =>
    roll(["kafkajs", "kafkajs", "kafkajs"], [
      { offer: [], protocol: "RoundRobinAssigner" },
      { offer: [strategy, "RoundRobinAssigner"], protocol: strategy },
      { offer: [strategy], protocol: strategy },
    ]));
}

Deno.test("platformatic goes from its default to cooperative-sticky", () =>
  roll(["platformatic", "platformatic", "platformatic"], [
    { offer: [], protocol: "roundrobin" },
    { offer: ["cooperative-sticky", "roundrobin"], protocol: "cooperative-sticky" },
    { offer: ["cooperative-sticky"], protocol: "cooperative-sticky" },
  ]));

Deno.test("a group of all three clients goes from range to cooperative-sticky", () =>
  roll(["kafkajs", "platformatic", "java"], [
    { offer: ["range"], protocol: "range" },
    { offer: ["cooperative-sticky", "range"], protocol: "cooperative-sticky" },
    { offer: ["cooperative-sticky"], protocol: "cooperative-sticky" },
  ]));
