import { type ChildProcessByStdio, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

/** A program that answers each line of JSON with another, and exits when its input closes. */
export class JsonProcess implements AsyncDisposable {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #replies: AsyncIterator<string>;
  readonly #exit: Promise<string>;

  constructor([program, ...args]: readonly string[]) {
    this.#child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
    const lines = createInterface({ input: this.#child.stdout });
    this.#replies = lines[Symbol.asyncIterator]();
    this.#exit = new Promise((resolve) => {
      this.#child.once("error", (error) => {
        resolve(error.message);
        // The output of a program that never started does not end by itself.
        lines.close();
      });
      this.#child.once("close", (code, signal) => resolve(`${program} ended: ${signal ?? code}`));
    });
    // A broken pipe means that the program has ended, which `ask` reports with the reason.
    this.#child.stdin.on("error", () => {});
  }

  /** Rejects with a `TimeoutError` after `timeoutMs`, if given, and the process is of no more use then. */
  async ask<T>(request: unknown, timeoutMs?: number): Promise<T> {
    this.#child.stdin.write(`${JSON.stringify(request)}\n`);
    const late = Promise.withResolvers<never>();
    const timer = timeoutMs && setTimeout(
      () => late.reject(new DOMException(`no answer in ${timeoutMs} ms`, "TimeoutError")),
      timeoutMs,
    );
    try {
      const reply = await Promise.race([this.#replies.next(), late.promise]);
      if (reply.done) throw new Error(await this.#exit);
      return JSON.parse(reply.value);
    } finally {
      clearTimeout(timer);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.#exit;
  }
}
