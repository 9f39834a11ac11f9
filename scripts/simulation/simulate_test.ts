import { assert, assertEquals } from "@std/assert";
import { simulate } from "./simulate.ts";

Deno.test("no rule is broken under faults", async () => {
  // A run in which none of this happened would pass too, so seeds follow until all of it has.
  const unseen = new Set([
    "answered accepted",
    "answered duplicate",
    "answered stale-generation",
    "refused at the edge",
    "refused owner took over",
    "KV lagged a minute or more",
    "KV served a cached miss",
    "request repeated",
    "reply lost",
    "commit failed",
    "object restarted",
    "member cut off from the broker",
    "static member restarted",
    "group started again",
  ]);
  for (let seed = 1; seed <= 3 || (unseen.size > 0 && seed <= 20); seed++) {
    for (const what of (await simulate(seed, 2000)).counts.keys()) unseen.delete(what);
  }
  assertEquals([...unseen], []);
});

Deno.test("a seed replays exactly", async () => {
  const first = await simulate(4, 300);
  assertEquals(await simulate(4, 300), first);
  assert((await simulate(5, 300)).digest !== first.digest);
});
