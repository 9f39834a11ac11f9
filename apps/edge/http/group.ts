import type { ClaimResult, Delivery, Grant, Outcome, Result } from "@fenceline/ack-fencing";
import type { Env, ObjectId } from "../bindings.ts";
import { type Command, toRuns } from "../command.ts";
import type { Log } from "../log.ts";
import type { FloorReader } from "./floor_reader.ts";
import { Problem } from "./problem.ts";

const SUCCESSES = new Set(["granted", "released", "opened", "valid", "accepted"]);

/** One request's way to a group: through KV's refusals to the object, and back as a response. */
export class Group {
  readonly #name: string;
  readonly #id: ObjectId;
  readonly #env: Env;
  readonly #floors: FloorReader;
  readonly #log: Log;

  constructor(name: string, env: Env, floors: FloorReader, log: Log) {
    this.#name = name;
    this.#id = env.GROUPS.idFromName(name);
    this.#env = env;
    this.#floors = floors;
    this.#log = log;
  }

  /** Passes on an answer that may be too long to hold in memory. */
  async read(command: Command): Promise<Response> {
    return jsonResponse(await this.#send(command, (response) => response.body));
  }

  async claim(command: Command, memberId: string): Promise<Response> {
    const results = await this.#ask<ClaimResult>(command);
    this.#logRefusals(command.method, results, results.map(({ outcome }) => outcome), { memberId });
    return Response.json({ results });
  }

  async release(grants: Grant[]): Promise<Response> {
    const results = await this.#ask<Result>({ method: "release", grants });
    this.#logRefusals("release", grants, results.map(({ outcome }) => outcome));
    return Response.json({ results });
  }

  async deliver(deliveries: Delivery[]): Promise<Response> {
    const outcomes = await this.#askOutcomes("deliver", deliveries);
    this.#logRefusals("deliver", deliveries, outcomes);
    return Response.json({ results: outcomes.map((outcome) => ({ outcome })) });
  }

  /** KV may refuse an ack whose generation has ended. Every other answer is the object's. */
  async judge(method: "validate" | "acknowledge", acks: Delivery[]): Promise<Response> {
    const floors = await this.#floors.read(this.#env.GENERATIONS, this.#id);
    const ended = acks.map((ack) => floors.hasEnded(ack));
    const answers = await this.#askOutcomes(method, acks.filter((_, index) => !ended[index]));
    let next = 0;
    const outcomes = ended.map((hasEnded) => hasEnded ? "stale-generation" : answers[next++]);
    const refusedAtEdge = acks.length - answers.length;
    this.#logRefusals(method, acks, outcomes, { refusedAtEdge });
    return Response.json({ results: outcomes.map((outcome) => ({ outcome })), refusedAtEdge });
  }

  async #askOutcomes(
    method: "deliver" | "validate" | "acknowledge",
    items: Delivery[],
  ): Promise<Outcome[]> {
    return items.length === 0 ? [] : await this.#ask({ method, runs: toRuns(items) });
  }

  #ask<T>(command: Command): Promise<T[]> {
    return this.#send(command, (response) => response.json());
  }

  /** Never retries: a repeated ack answers differently, and only the caller can allow for that. */
  async #send<T>(command: Command, read: (response: Response) => T | Promise<T>): Promise<T> {
    let overLimit: string;
    try {
      const init = { method: "POST", body: JSON.stringify(command) };
      const response = await this.#env.GROUPS.get(this.#id).fetch("http://group/", init);
      if (response.ok) return await read(response);
      overLimit = await response.text();
      if (response.status !== 400) throw new Error(overLimit);
    } catch (cause) {
      throw objectFailure(cause);
    }
    // The fence's messages start with the field.
    throw new Problem(400, overLimit, { field: overLimit.split(" ", 1)[0] });
  }

  /** One line a request however large the batch: counts, and the first refused item. */
  #logRefusals(method: string, items: Grant[], outcomes: string[], more: object = {}): void {
    const refused: Record<string, number> = {};
    let first: Grant | undefined;
    outcomes.forEach((outcome, index) => {
      if (SUCCESSES.has(outcome)) return;
      refused[outcome] = (refused[outcome] ?? 0) + 1;
      first ??= items[index];
    });
    if (first) this.#log({ event: "refused", group: this.#name, method, refused, first, ...more });
  }
}

function objectFailure(cause: unknown): Problem {
  if ((cause as { overloaded?: boolean } | null)?.overloaded) {
    const detail = "the group is overloaded: send fewer, larger batches";
    return new Problem(429, detail, { cause, headers: { "Retry-After": "1" } });
  }
  return new Problem(503, "the group did not answer; the request may have taken effect", { cause });
}

function jsonResponse(body: BodyInit | null): Response {
  return new Response(body, { headers: { "Content-Type": "application/json" } });
}
