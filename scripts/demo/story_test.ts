import { type Delivery, Fence } from "@fenceline/ack-fencing";
import { assertRejects } from "@std/assert";
import { tellStory } from "./story.ts";

/** Judges every ack as though it were from the generation that `generationFor` gives. */
function faultyFence(generationFor: (fence: Fence, ack: Delivery) => number): Fence {
  return new class extends Fence {
    override acknowledge(acks: readonly Delivery[]) {
      return super.acknowledge(
        acks.map((ack) => ({ ...ack, generation: generationFor(this, ack) })),
      );
    }
  }();
}

Deno.test("the demo fails if the old owner's late ack is accepted", async () => {
  const idOnly = faultyFence((fence, ack) => fence.status().partitions[ack.partition].generation);
  await assertRejects(() => tellStory(idOnly, () => {}), Error, "stale-generation, not accepted");
});

Deno.test("the demo fails if a rebalance voids the acks of a partition that stayed put", async () => {
  const groupWide = faultyFence((_, ack) => ack.generation < 3 ? 0 : ack.generation);
  await assertRejects(
    () => tellStory(groupWide, () => {}),
    Error,
    "stayed put is answered accepted",
  );
});
