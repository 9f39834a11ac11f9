import {
  assert,
  assertEquals,
  assertFalse,
  assertRejects,
  assertStrictEquals,
  assertStringIncludes,
} from "@std/assert";
import { stub } from "@std/testing/mock";
import {
  FakeEdge,
  type Fault,
  gate,
  loseReply,
  neverAnswer,
  problem,
  TOKEN,
} from "../testing/fake_edge.ts";
import {
  FenceAuthError,
  FenceError,
  FenceRequestError,
  FenceTimeoutError,
  FenceUnavailableError,
} from "./mod.ts";

/** Runs a call with its waits between tries cut short, and gives how long they would have been. */
async function waitsOf(call: () => Promise<unknown>): Promise<number[]> {
  const waits: number[] = [];
  const realTimeout = setTimeout;
  using _random = stub(Math, "random", () => 1);
  using _timers = stub(
    globalThis as { setTimeout(run: () => void, ms: number): unknown },
    "setTimeout",
    (run, ms) => {
      if (ms === 60_000) return realTimeout(run, ms);
      waits.push(ms);
      return realTimeout(run, 0);
    },
  );
  await call();
  return waits;
}

Deno.test("failures that may pass are retried", async () => {
  const statuses = [408, 429, 500, 502, 503, 504];
  const edge = new FakeEdge(...statuses.map((status) => () => problem(status)));
  const results = await edge.client({ retries: 6 }).acknowledge(edge.opened(1));
  assertEquals([results, edge.sent.length], [[{ outcome: "accepted" }], 7]);
});

Deno.test("a request that was turned down is not retried, and is not in doubt", async () => {
  const kinds = [
    [301, FenceRequestError],
    [400, FenceRequestError],
    [401, FenceAuthError],
    [403, FenceAuthError],
    [404, FenceRequestError],
    [413, FenceRequestError],
  ] as const;
  for (const [status, kind] of kinds) {
    const edge = new FakeEdge(() => problem(status, "the reason"));
    const error = await assertRejects(() => edge.client().status(), kind, `${status}: the reason`);
    assertEquals([error.name, error.status, error.inDoubt], [kind.name, status, false]);
    assertEquals(edge.sent.length, 1);
  }
});

Deno.test("an ack whose reply was lost answers duplicate, never a guessed accepted", async () => {
  const edge = new FakeEdge(loseReply);
  assertEquals(await edge.client().acknowledge(edge.opened(1)), [{ outcome: "duplicate" }]);
});

Deno.test("a lost reply leaves the call in doubt, however a later try ends", async () => {
  const edge = new FakeEdge(loseReply, () => problem(401));
  const error = await assertRejects(
    () => edge.client().acknowledge(edge.opened(1)),
    FenceAuthError,
  );
  assert(error.inDoubt);
});

Deno.test("retries run out, and the error gives the last reason", async () => {
  const edge = new FakeEdge(...Array(9).fill(loseReply));
  await assertRejects(
    () => edge.client().status(),
    FenceUnavailableError,
    "GET http://fence.test/v1/groups/g failed after 4 tries: fetch failed (other side closed)",
  );
});

Deno.test("waits double up to a bound, and come on top of Retry-After", async () => {
  const busy = () => problem(429, "busy", { "retry-after": "2" });
  const edge = new FakeEdge(loseReply, loseReply, busy, loseReply, loseReply);
  const client = edge.client({ backoffMs: 1000, retries: 5, timeoutMs: 60_000 });
  assertEquals(await waitsOf(() => client.status()), [1000, 2000, 6000, 8000, 10_000]);
});

Deno.test("a server that asks for a long wait gets no retry", async () => {
  for (const wait of ["3600", new Date(Date.now() + 3_600_000).toUTCString()]) {
    const edge = new FakeEdge(() => problem(503, "later", { "retry-after": wait }));
    await assertRejects(() => edge.client().status(), FenceUnavailableError, "later");
    assertEquals(edge.sent.length, 1);
  }
});

Deno.test("a try times out wherever it hangs, and its request is cancelled", async () => {
  const stalledBody = () => new Response(new ReadableStream());
  const edge = new FakeEdge(neverAnswer, stalledBody);
  const options = { timeoutMs: 5, retries: 1 };
  await assertRejects(() => edge.client(options).status(), FenceTimeoutError, "within 5 ms");
  assertEquals(edge.sent.map(({ init }) => init.signal?.aborted), [true, true]);

  const token = () => new Promise<string>(() => {});
  await assertRejects(() => edge.client({ ...options, token }).status(), FenceTimeoutError);
});

Deno.test("an aborted signal rejects with its reason, and nothing is sent", async () => {
  const edge = new FakeEdge();
  const reason = new Error("revoked");
  const signal = AbortSignal.abort(reason);
  const call = () => edge.client().acknowledge(edge.opened(1), { signal });
  assertStrictEquals(await assertRejects(call, Error), reason);
  assertStrictEquals(await assertRejects(() => edge.client().status({ signal }), Error), reason);
  assertEquals(edge.sent, []);
});

Deno.test("an abort ends a request in flight, or the wait before a retry", async () => {
  for (const waitsToRetry of [false, true]) {
    const held = gate();
    const edge = new FakeEdge(waitsToRetry ? () => problem(503) : held.fault);
    const controller = new AbortController();
    const call = edge.client({ backoffMs: 60_000 }).status({ signal: controller.signal });
    setTimeout(() => controller.abort(new Error("revoked")), 5);
    await assertRejects(() => call, Error, "revoked");
    assertEquals(edge.sent.length, 1);
    assertEquals(edge.sent[0].init.signal?.aborted, !waitsToRetry);
  }
});

Deno.test("a refused token is refreshed, once", async () => {
  const expired = () => problem(401, "expired");
  const edge = new FakeEdge(expired, undefined, expired, expired);
  const client = edge.client({ retries: 0, token: ({ refresh }) => refresh ? "second" : "first" });
  await client.status();
  await assertRejects(() => client.status(), FenceAuthError, "expired");
  assertEquals(
    edge.sent.map(({ init }) => new Headers(init.headers).get("authorization")),
    ["Bearer first", "Bearer second", "Bearer first", "Bearer second"],
  );
});

Deno.test("a refresh that fails is asked for again", async () => {
  const asked: boolean[] = [];
  const edge = new FakeEdge(() => problem(401), loseReply);
  const token = ({ refresh }: { refresh: boolean }) =>
    asked.push(refresh) === 2 ? Promise.reject(new Error("vault is down")) : TOKEN;
  await edge.client({ token }).status();
  assertEquals(asked, [false, true, true, false]);
});

Deno.test("a token function that throws is tried again; one that gives no token is not", async () => {
  const edge = new FakeEdge();
  const down = edge.client({ token: () => Promise.reject(new Error("vault is down")) });
  const error = await assertRejects(() => down.status(), FenceUnavailableError, "vault is down");
  assertStringIncludes(error.message, "after 4 tries");
  assertFalse(error.inDoubt);
  const empty = edge.client({ token: () => undefined as never });
  await assertRejects(() => empty.status(), FenceAuthError, "token must be a string");
  assertEquals(edge.sent, []);
});

Deno.test("no error shows the token, whoever quotes it", async () => {
  const faults: Fault[] = [
    () => problem(401, `bad token ${TOKEN}`),
    () => problem(401, `bad token ${TOKEN.slice(0, -5)}...`),
    () => new Response(`<p>${TOKEN}</p>`, { status: 502 }),
    () => new Response(TOKEN),
    () => Response.json({ results: [{ outcome: TOKEN }] }),
    (_, { init }) => Promise.reject(Object.assign(new Error("failed"), { init })),
    () => Promise.reject(new Error("failed", { cause: new Error(TOKEN) })),
    () => Promise.reject(TOKEN),
  ];
  for (const fault of faults) {
    const edge = new FakeEdge(fault);
    const client = edge.client({ retries: 0 });
    const error = await assertRejects(() => client.acknowledge(edge.opened(1)), FenceError);
    const shown = Deno.inspect([error, client], { depth: 9, showHidden: true });
    for (const part of TOKEN.split(".")) assertFalse(shown.includes(part.slice(0, 12)), shown);
  }
});

Deno.test("a redirect is not followed", async () => {
  const paths: string[] = [];
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    paths.push(new URL(request.url).pathname);
    return new Response(null, { status: 307, headers: { location: "/elsewhere" } });
  });
  const url = `http://127.0.0.1:${server.addr.port}`;
  const client = new FakeEdge().client({ url, fetch: undefined });
  await assertRejects(() => client.status(), FenceRequestError, "HTTP 307: check the url");
  assertEquals(paths, ["/v1/groups/g"]);
});
