// Situations in which other clients' assignors have split a group or left partitions unread.
import { assertEquals, assertFalse } from "@std/assert";
import { memberFrom } from "@fenceline/assignors/protocol";
import { createTopic, uniqueName, withAdmin } from "../scenario.ts";
import { stopJavaMembers } from "./java_member.ts";
import { labels } from "./member.ts";
import { MixedGroup, OUR_CLIENTS } from "./mixed_group.ts";

Deno.test.afterAll(stopJavaMembers);

for (const strategy of ["range", "cooperative-sticky"]) {
  Deno.test(`a default Java consumer joins a ${strategy} group that kafkajs started`, async () => {
    await using group = new MixedGroup([await createTopic(4)]);
    await group.join("kafkajs", [strategy]);
    const java = await group.join("java", []);
    assertEquals((await group.holdings(java)).length, 2);
    await group.assertOneReaderEach();
  });
}

Deno.test("kafkajs hands partitions over without spending its retries", async () => {
  await using group = new MixedGroup([await createTopic(4)]);
  await group.join("kafkajs", ["cooperative-sticky"], { retries: 0 });
  const newcomer = await group.join("kafkajs", ["cooperative-sticky"]);
  assertEquals((await group.holdings(newcomer)).length, 2);
});

for (const client of OUR_CLIENTS) {
  Deno.test(`a ${client} leader honours a follower's own topics, and creates none`, async () => {
    const [a, b, missing] = [await createTopic(2), await createTopic(3), uniqueName("missing")];
    await using group = new MixedGroup([a]);
    const leader = await group.join(client, ["roundrobin"]);
    const follower = await group.join("java", ["roundrobin"], { topics: [b, missing] });
    assertEquals(await group.holdings(leader), [`${a}:0`, `${a}:1`]);
    assertEquals(await group.holdings(follower), [`${b}:0`, `${b}:1`, `${b}:2`]);
    await group.assertOneReaderEach();
    assertFalse((await withAdmin((admin) => admin.listTopics())).includes(missing));
  });

  Deno.test(`a ${client} leader assigns a follower's topic when it appears or grows`, async () => {
    const topic = uniqueName("late");
    await using group = new MixedGroup([await createTopic(1)]);
    await group.join(client, ["sticky"]);
    const follower = await group.join("java", ["sticky"], { topics: [topic] });

    await withAdmin((admin) =>
      admin.createTopics({ topics: [{ topic, numPartitions: 1 }], waitForLeaders: false })
    );
    await group.untilHolds(follower, [`${topic}:0`]);
    await withAdmin((admin) => admin.createPartitions({ topicPartitions: [{ topic, count: 2 }] }));
    await group.untilHolds(follower, [`${topic}:0`, `${topic}:1`]);
    await group.assertOneReaderEach();
  });

  Deno.test(`${client} reads everything once the member that kept it on range leaves`, async () => {
    await using group = new MixedGroup([await createTopic(4)]);
    const c0 = await group.join(client, ["range"]);
    const c1 = await group.join(client, ["cooperative-sticky", "range"]);
    assertEquals((await group.settled()).protocol, "range");
    await group.leave(c0);
    assertEquals((await group.settled()).protocol, "cooperative-sticky");
    assertEquals((await group.holdings(c1)).length, 4);
    await group.assertOneReaderEach();
  });

  for (const name of ["sticky", "cooperative-sticky"]) {
    Deno.test(`${client} carries generation 7 and its partitions into ${name}'s next`, async () => {
      // With one partition nothing moves, so each join and each leave is one generation.
      const topic = await createTopic(1);
      await using group = new MixedGroup([topic]);
      const member = await group.join(client, [name]);
      for (let generation = 1; generation < 7; generation += 2) {
        await group.leave(await group.join(client, [name]));
      }
      const newcomer = await group.join(client, [name]);

      const { members } = await group.settled();
      const claims = (id: string) => memberFrom({ name }, { id }, members.get(id)!.subscription);
      assertEquals([claims(member).generation, labels(claims(member).owned!)], [7, [`${topic}:0`]]);
      assertEquals([claims(newcomer).generation, claims(newcomer).owned], [-1, []]);
    });
  }

  Deno.test(`a ${client} leader puts static members first, as Java does`, async () => {
    const topic = await createTopic(3);
    await using group = new MixedGroup([topic]);
    const leader = await group.join(client, ["range"]);
    // By member id, these two would come after the leader.
    const second = await group.join("java", ["range"], { instanceId: "z2" });
    const first = await group.join("platformatic", ["range"], { instanceId: "z1" });
    assertEquals(await group.holdings(first), [`${topic}:0`]);
    assertEquals(await group.holdings(second), [`${topic}:1`]);
    assertEquals(await group.holdings(leader), [`${topic}:2`]);
  });
}
