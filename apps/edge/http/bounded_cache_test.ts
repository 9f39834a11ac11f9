import { assertEquals } from "@std/assert";
import { BoundedCache } from "./bounded_cache.ts";

Deno.test("the oldest entries make room, and a replaced entry counts once", () => {
  const cache = new BoundedCache<number>(10);
  const kept = () => [..."abcd"].map((key) => cache.get(key));
  cache.set("a", 1, 4);
  cache.set("b", 2, 4);
  cache.set("a", 3, 6);
  assertEquals(kept(), [3, 2, undefined, undefined]);
  cache.set("c", 4, 1);
  assertEquals(kept(), [3, undefined, 4, undefined]);
  cache.set("d", 5, 11);
  assertEquals(kept(), [undefined, undefined, undefined, undefined]);
});
