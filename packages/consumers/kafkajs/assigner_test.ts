import { assertEquals, assertThrows } from "@std/assert";
import { decodeSubscription } from "@fenceline/assignors/protocol";
import kafkajs, { type PartitionAssigner } from "kafkajs";
import { strategyFor } from "./assigner.ts";
import { cooperativeSticky, range, roundRobin, roundRobinBridge, sticky } from "./strategies.ts";

/** What a real consumer, not yet connected, would offer in its first JoinGroup. */
function firstOffer(strategy: PartitionAssigner) {
  let assigner!: ReturnType<PartitionAssigner>;
  new kafkajs.Kafka({ brokers: [] }).consumer({
    groupId: "g",
    partitionAssigners: [(config) => assigner = strategy(config)],
  });
  const { name, metadata } = assigner.protocol({ topics: ["t"] });
  return { name, ...decodeSubscription(metadata) };
}

Deno.test("the strategies go by Java's names, and the bridge by kafkajs's", () => {
  assertEquals(
    [range, roundRobin, sticky, cooperativeSticky, roundRobinBridge].map((s) => firstOffer(s).name),
    ["range", "roundrobin", "sticky", "cooperative-sticky", "RoundRobinAssigner"],
  );
});

Deno.test("inRack gives that consumer a rack, and no other", () => {
  assertEquals(firstOffer(sticky.inRack("x")).rack, "x");
  for (const none of [sticky, sticky.inRack(undefined), sticky.inRack("")]) {
    assertEquals(firstOffer(none).rack, null);
  }
});

Deno.test("a wrong assignor or rack is refused where it is written", () => {
  assertThrows(() => strategyFor("sticky" as never), TypeError, "got 'sticky'");
  assertThrows(() => strategyFor(sticky as never), TypeError, "assignor must be");
  assertThrows(() => sticky.inRack(3 as never), TypeError, "rack must be a string, got 3");
});
