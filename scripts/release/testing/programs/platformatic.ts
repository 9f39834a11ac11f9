// A user's program with @platformatic/kafka, up to the point where it would need a broker.
import { deepStrictEqual, throws } from "node:assert";
import { assignWith, range, sticky } from "@fenceline/consumers/platformatic";
import { Consumer } from "@platformatic/kafka";

const options = assignWith(sticky, range);
deepStrictEqual(options.protocols.map(({ name }) => name), ["sticky", "range"]);

// @ts-expect-error: were the types missing, this would compile.
throws(() => assignWith("sticky"), TypeError);

new Consumer({ clientId: "c", groupId: "g", bootstrapBrokers: ["127.0.0.1:9092"], ...options })
  .close()
  .then(() => console.log("ok"));
