import { isDeepStrictEqual } from "node:util";
import type { ClaimResult, Delivery, Result } from "@fenceline/ack-fencing";
import { Floors } from "../../../apps/edge/floors.ts";
import { violate, type World } from "../world.ts";
import { type Call, Model, partitionKey } from "./model.ts";

/** One request's stay in the Worker. */
export interface Visit {
  call: Call;
  /** For each ack, whether the end of its generation had been answered before it arrived. */
  late: boolean[];
  /** The model's answer, as of the moment when the object's work on it became durable. */
  expected?: unknown;
  /** Whether its call to the object threw. */
  objectFailed?: boolean;
}

/** Watches one group from outside, and ends the run at the first broken rule. */
export class Referee {
  readonly #world: World;
  /** Follows what the object has made durable, so it never has to undo anything. */
  readonly #model = new Model();
  /** By partition, the lowest generation whose end has not been answered. */
  readonly #answeredFloors = new Map<string, number>();
  /** How far each delivery's acceptance has got. */
  readonly #accepted = new Map<string, "durable" | "answered" | "received" | "reported">();

  constructor(world: World) {
    this.#world = world;
  }

  arrived(call: Call): Visit {
    const acks = call.route === "acks" ? call.body.acks : [];
    const floorOf = (ack: Delivery): number => this.#answeredFloors.get(partitionKey(ack)) ?? 0;
    return { call, late: acks.map((ack) => ack.generation < floorOf(ack)) };
  }

  /** The model gets the whole request, whatever KV took out of it on the way. */
  committed(visit: Visit): void {
    const { call } = visit;
    visit.expected = this.#model.apply(call);
    for (const ack of acceptedIn(call, visit.expected)) {
      this.#accepted.set(deliveryKey(ack), "durable");
    }
  }

  /** Judges a 200, whether or not it will reach the client. */
  answered(visit: Visit, reply: { results?: Result[]; refusedAtEdge?: number }): void {
    const { results, refusedAtEdge = 0 } = reply;
    if (results) this.#checkPromise(visit, results);

    if (visit.expected === undefined) this.committed(visit); // KV alone answered.
    const { call, expected } = visit;
    const got = results ?? reply;
    if (!isDeepStrictEqual(got, expected)) {
      const rule = "an answer is not what a fence with no KV and no faults gives";
      violate(this.#world, rule, { call, expected, got });
    }
    for (const { outcome } of results ?? []) this.#world.faults.count(`answered ${outcome}`);
    if (refusedAtEdge > 0) this.#world.faults.count("refused at the edge", refusedAtEdge);
  }

  /** A reply has reached its client whole. */
  received({ call, expected }: Visit): void {
    for (const ack of acceptedIn(call, expected)) this.#accepted.set(deliveryKey(ack), "received");
  }

  /** A client has told its caller that an ack was accepted. */
  reported(ack: Delivery): void {
    const key = deliveryKey(ack);
    if (this.#accepted.get(key) !== "received") {
      violate(this.#world, "the client reported an acceptance that it was not told of", ack);
    }
    this.#accepted.set(key, "reported");
  }

  /** An owner has concluded from `pending` that these are settled, and commits past them. */
  passed(deliveries: Delivery[]): void {
    const skipped = deliveries.find((delivery) => !this.#accepted.has(deliveryKey(delivery)));
    if (skipped) violate(this.#world, "a message was skipped with no accepted ack", skipped);
  }

  /** KV may never refuse a generation that storage still has alive. */
  published(value: string): void {
    const floors = new Floors(value);
    const wronged = this.#firstAlive().find((grant) => floors.hasEnded(grant));
    if (wronged) violate(this.#world, "KV was written ahead of the object's commit", wronged);
  }

  /** Whether a value in KV refuses every generation that has ended. */
  isCaughtUp(value: string | undefined): boolean {
    const floors = new Floors(value);
    return this.#firstAlive().every((grant) =>
      floors.hasEnded({ ...grant, generation: grant.generation - 1 })
    );
  }

  /** The promise, judged from the answers alone, so that it does not rest on the model. */
  #checkPromise({ call, late }: Visit, results: (Result | ClaimResult)[]): void {
    results.forEach((result, index) => {
      if (result.outcome === "granted") {
        this.#raiseFloor(partitionKey(result), result.generation);
      } else if (result.outcome === "released" && call.route === "releases") {
        const grant = call.body.grants[index];
        this.#raiseFloor(partitionKey(grant), grant.generation + 1);
      } else if (result.outcome === "accepted" && call.route === "acks") {
        const ack = call.body.acks[index];
        const key = deliveryKey(ack);
        if (late[index]) violate(this.#world, "an ended generation's ack was accepted", ack);
        if ((this.#accepted.get(key) ?? "durable") !== "durable") {
          violate(this.#world, "a delivery had two accepted acks", ack);
        }
        this.#accepted.set(key, "answered");
      }
    });
  }

  #raiseFloor(key: string, floor: number): void {
    this.#answeredFloors.set(key, Math.max(floor, this.#answeredFloors.get(key) ?? 0));
  }

  /** Each partition's lowest generation that has not ended. */
  #firstAlive(): Omit<Delivery, "messageId">[] {
    return this.#model.partitions().map(({ topic, partition, generation, memberId }) => (
      { topic, partition, generation: memberId === null ? generation + 1 : generation }
    ));
  }
}

function acceptedIn(call: Call, results: unknown): Delivery[] {
  if (call.route !== "acks") return [];
  return call.body.acks.filter((_, index) => (results as Result[])[index].outcome === "accepted");
}

function deliveryKey(delivery: Delivery): string {
  return `${partitionKey(delivery)}:${delivery.generation}:${delivery.messageId}`;
}
