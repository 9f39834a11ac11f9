import { assertEquals, assertLess } from "@std/assert";
import { jsonStream } from "./json_stream.ts";

Deno.test("the stream is the value's JSON, in small chunks", async () => {
  const messageIds = Array.from({ length: 20_000 }, (_, i) => `😀"\ud800${i}`);
  const value = { open: null, results: [{ outcome: "held", messageIds }, { messageIds: [] }, {}] };
  const chunks = await Array.fromAsync(jsonStream(value));
  assertEquals(
    chunks.map((chunk) => new TextDecoder().decode(chunk)).join(""),
    JSON.stringify(value),
  );
  assertLess(Math.max(...chunks.map(({ length }) => length)), 100_000);
});
