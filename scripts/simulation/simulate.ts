import { LIMITS } from "@fenceline/ack-fencing";
import { Random } from "../random.ts";
import { createApp } from "../../apps/edge/http/app.ts";
import { GroupObject } from "../../apps/edge/object/group_object.ts";
import { Clock } from "./clock.ts";
import { Faults } from "./faults.ts";
import { Broker } from "./kafka/broker.ts";
import { runConsumerGroup } from "./kafka/consumer_group.ts";
import type { Stage } from "./kafka/stage.ts";
import { Edge, type Parts } from "./platform/edge.ts";
import { connect } from "./platform/network.ts";
import { LONGEST_DELAY_MS, violate, type World } from "./world.ts";

/** The real Worker and object, with their logs dropped. */
export const REAL_PARTS: Parts = {
  createWorker: () => createApp(() => {}),
  createObject: (state, env) => new GroupObject(state, env, () => {}),
};

/** What happened in a run that broke no rule. */
export interface Report {
  /** Equal for two runs only if they gave the same answers at the same times. */
  digest: string;
  virtualMs: number;
  /** Operations, requests, faults and outcomes. */
  counts: Map<string, number>;
}

/** They read a topic of the same name, so that one's state would show in the other's answers. */
const GROUPS = ["billing", "search/é"];

/** Long enough for an idle member to read again. */
const QUIET_MS = 60_000;

/** The object may have backed off from KV for this long. */
const LONGEST_BACKOFF_SECONDS = 330;

/**
 * Runs two groups under faults for this many operations, lets the faults cease, and checks that all
 * has mended. Throws a `Violation` at the first broken rule. The seed decides everything.
 */
export async function simulate(
  seed: number,
  operations: number,
  parts: Parts = REAL_PARTS,
): Promise<Report> {
  const random = new Random(seed);
  const world = { clock: new Clock(), random, faults: new Faults(random) };
  const { clock, faults } = world;
  using edge = new Edge(world, parts);

  await clock.run(() => random.fraction(), async () => {
    const stages = GROUPS.map((group) => stageFor(world, edge, group));
    for (const stage of stages) clock.spawn(runConsumerGroup(stage));
    while ((faults.counts.get("operations") ?? 0) < operations) await clock.sleep(1000);

    faults.cease();
    await clock.sleep(LONGEST_DELAY_MS + QUIET_MS); // The last straggler, and mending after it.
    await Promise.all(stages.map((stage, index) => checkMended(stage, edge, GROUPS[index])));
  });
  return { digest: edge.digest, virtualMs: clock.elapsedMs, counts: faults.counts };
}

function stageFor(world: World, edge: Edge, group: string): Stage {
  const { random } = world;
  return {
    ...world,
    topic: "orders",
    // Long ids fill the journal, so that the object has to write snapshots and start new ones.
    idLength: random.pick([0, LIMITS.messageIdLength]),
    broker: new Broker(world, random.between(2, 12)),
    referee: edge.site(group).referee,
    connect: (scope) => connect(world, edge, group, scope),
  };
}

/** With no faults left, every rightful owner holds its partition and reads on, and KV is at rest. */
async function checkMended(stage: Stage, edge: Edge, group: string): Promise<void> {
  const { clock, broker } = stage;
  const { host, referee, kvKey } = edge.site(group);
  for (let left = LONGEST_BACKOFF_SECONDS; left > 0 && host.hasAlarm; left--) {
    await clock.sleep(1000);
  }
  const offsets = [...broker.offsets];
  host.restart(); // What follows rests on storage alone.
  await clock.sleep(QUIET_MS);

  const { partitions } = await stage.connect("own").status();
  broker.owners.forEach((owner, partition) => {
    const held = partitions.find((status) => status.partition === partition);
    if (!owner || held?.memberId !== owner || broker.offsets[partition] <= offsets[partition]) {
      violate(stage, "a rightful owner never got to read its partition", { group, owner, held });
    }
  });
  if (!referee.isCaughtUp(edge.kv.latest(kvKey))) {
    violate(stage, "KV never learned the latest generations", { group, partitions });
  }
  if (clock.now - edge.kv.lastWriteAt(kvKey) < QUIET_MS) {
    violate(stage, "KV was written with no change of generation", { group });
  }
}
