import { assertEquals, assertThrows } from "@std/assert";
import { isAcknowledged, type Receipt } from "./mod.ts";

const ACTIVE = { generation: 2, messageId: "m" };

const CASES: [story: string, acks: [number, string][], acknowledged: boolean][] = [
  ["the old owner's late ack does not count", [[1, "m"]], false],
  ["an ack for another message does not count", [[2, "other"]], false],
  ["an ack that matches both counts", [[2, "m"]], true],
  ["an ack from a later generation does not count", [[3, "m"]], false],
  ["a good ack counts after bad ones", [[1, "m"], [2, "other"], [2, "m"]], true],
  ["no acks acknowledge nothing", [], false],
  ["a bad ack undoes nothing", [[2, "m"], [1, "m"]], true],
  ["halves that match in different acks do not count", [[1, "m"], [2, "other"]], false],
];

for (const [story, acks, acknowledged] of CASES) {
  Deno.test(story, () => {
    const receipts = acks.map(([generation, messageId]) => ({ generation, messageId }));
    assertEquals(isAcknowledged(ACTIVE, receipts), acknowledged);
    assertEquals(isAcknowledged(ACTIVE, receipts.values()), acknowledged);
  });
}

Deno.test("a field misspelt on both sides is an error, not a match", () => {
  const misspelt = { generation: 2, id: "m" } as unknown as Receipt;
  assertThrows(() => isAcknowledged(misspelt, [misspelt]), TypeError, "active.messageId");
});
