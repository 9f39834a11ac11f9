// A user's program with kafkajs, up to the point where it would need a broker.
import { deepStrictEqual, throws } from "node:assert";
import { decodeSubscription } from "@fenceline/assignors/protocol";
import { cooperativeSticky, strategyFor } from "@fenceline/consumers/kafkajs";
import { type Assigner, Kafka } from "kafkajs";

let assigner: Assigner | undefined;
new Kafka({ brokers: ["127.0.0.1:9092"] }).consumer({
  groupId: "g",
  partitionAssigners: [(context) => assigner = cooperativeSticky.inRack("east")(context)],
});

const { name, metadata } = assigner!.protocol({ topics: ["t"] });
const { topics, rack } = decodeSubscription(metadata);
deepStrictEqual([name, topics, rack], ["cooperative-sticky", ["t"], "east"]);

// @ts-expect-error: were the types missing, this would compile.
throws(() => strategyFor("sticky"), TypeError);
console.log("ok");
