// Apache Kafka's Java client gave these answers. `deno task oracle` asks it again.
import { assertEquals } from "@std/assert";
import { assertAssignsAsJava, type GroupVector } from "./testing/java_groups.ts";
import { assertCodesAsJava, type WireVector } from "./testing/java_wire.ts";
import { readVectors } from "./testing/vectors.ts";

function checkEach<Vector>(name: string, check: (vector: Vector) => void): void {
  const vectors = readVectors<Vector>(name);
  assertEquals(vectors.length, 500);
  vectors.forEach((vector, index) => {
    try {
      check(vector);
    } catch (cause) {
      throw new Error(`line ${index + 1} of ${name}.jsonl: ${JSON.stringify(vector)}`, { cause });
    }
  });
}

Deno.test("range and roundrobin give exactly Java's result", () => {
  checkEach<GroupVector>("groups", assertAssignsAsJava);
});

Deno.test("every message is written, read and refused as in Java", () => {
  checkEach<WireVector>("wire", assertCodesAsJava);
});
