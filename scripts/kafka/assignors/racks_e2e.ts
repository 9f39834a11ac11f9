// Racks matter only where replicas differ in them, so this file has a three-node cluster of its own.
import { assertEquals } from "@std/assert";
import { startBroker } from "../broker.ts";
import { createTopic } from "../scenario.ts";
import { stopJavaMembers } from "./java_member.ts";
import { CLIENTS, MixedGroup } from "./mixed_group.ts";

Deno.test.afterAll(stopJavaMembers);

const RACKS = ["rack-1", "rack-2", "rack-3"];

/** Each partition's node. No strategy arrives at this layout without looking at racks. */
const NODES = [3, 1, 2, 2, 3, 1];

Deno.test("every member reads from its own rack, whichever client leads", async (test) => {
  await using cluster = await startBroker(RACKS);
  const topic = await createTopic(NODES, cluster.address);
  const partitionsOn = (node: number) => NODES.flatMap((n, p) => n === node ? `${topic}:${p}` : []);

  for (const strategy of ["range", "sticky", "cooperative-sticky"]) {
    for (const [turn, leader] of CLIENTS.entries()) {
      await test.step(`${strategy}, led by ${leader}`, async () => {
        await using group = new MixedGroup([topic], cluster.address);
        const names = [];
        for (const [index, rack] of RACKS.entries()) {
          names.push(await group.join(CLIENTS[(turn + index) % 3], [strategy], { rack }));
        }
        assertEquals(group.leader(), names[0]);
        for (const [index, name] of names.entries()) {
          assertEquals(await group.holdings(name), partitionsOn(index + 1));
        }
      });
    }
  }
});
