// The loop of a JavaScript driver. It uses only node: modules, so that it also runs on Node.
import { Buffer } from "node:buffer";
import { readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import type { Topic } from "@fenceline/assignors";
import type { Input, Request } from "./requests.ts";

export interface Order {
  strategy: string;
  encoded: boolean;
  topics: readonly Topic[];
  members: { id: string; instanceId?: string; metadata: Buffer }[];
}

export interface Job<Result = unknown> {
  /** The work that is timed. */
  run(): Result | Promise<Result>;
  /** Its result as each member's encoded assignment. */
  replies(result: Result): Iterable<[string, Uint8Array]>;
}

/** Defined by V8's --expose-gc. */
declare function gc(): void;

export async function serve(prepare: (order: Order) => Job): Promise<void> {
  let job: Job | undefined;
  let result: unknown;

  async function timeOneCall(): Promise<number> {
    result = undefined;
    const start = performance.now();
    result = job!.run();
    if (result instanceof Promise) result = await result;
    return performance.now() - start;
  }

  async function answer(request: Request): Promise<unknown> {
    switch (request.command) {
      case "load":
        job = result = undefined;
        job = prepare({ ...request, ...readInput(request.path) });
        return gc();
      case "time": {
        const millis: number[] = [];
        while (millis.length < request.calls) millis.push(await timeOneCall());
        return millis;
      }
      case "save":
        return writeOutput(request.path, job!.replies(result));
      case "weigh": {
        result = undefined;
        gc();
        const before = bytesInUse();
        await timeOneCall();
        return bytesInUse() - before;
      }
    }
  }

  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await answer(JSON.parse(line)) ?? null));
  }
}

function readInput(path: string): Pick<Order, "topics" | "members"> {
  const { topics, members }: Input = JSON.parse(readFileSync(path, "utf8"));
  return {
    topics,
    members: members.map((member) => ({
      ...member,
      metadata: Buffer.from(member.metadata, "base64"),
    })),
  };
}

function writeOutput(path: string, replies: Iterable<[string, Uint8Array]>): void {
  const entries = Array.from(replies, ([id, bytes]) => [id, Buffer.from(bytes).toString("base64")]);
  writeFileSync(path, JSON.stringify(Object.fromEntries(entries)));
}

function bytesInUse(): number {
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}
