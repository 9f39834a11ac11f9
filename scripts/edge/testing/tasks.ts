import { attempt, DENO, type Finished } from "../../command.ts";
import { ROOT } from "../../paths.ts";

export const SECRET = "0123456789abcdef0123456789abcdef";

type Env = Record<string, string>;

/** Runs a task to its end. */
export function runTask(args: string[], env: Env = {}): Promise<Finished> {
  return attempt(DENO, ["task", "--quiet", ...args], optionsWith(env));
}

export interface StartedTask extends AsyncDisposable {
  /** Waits for its output to match. */
  printed(pattern: RegExp): Promise<RegExpExecArray>;
  /** Signals it, and gives its exit code. */
  stop(signal: Deno.Signal): Promise<number>;
}

/** Starts a task that runs until it is stopped. */
export function startTask(args: string[], env: Env = {}): StartedTask {
  const child = new Deno.Command(DENO, {
    ...optionsWith(env),
    args: ["task", "--quiet", ...args],
    stdout: "piped",
  }).spawn();
  const reader = child.stdout.pipeThrough(new TextDecoderStream()).getReader();
  let output = "";
  let stopped: Promise<number> | undefined;
  const stop = (signal: Deno.Signal): Promise<number> => {
    if (!stopped) child.kill(signal);
    return stopped ??= child.status.then(({ code }) => code).finally(() => reader.cancel());
  };
  return {
    async printed(pattern): Promise<RegExpExecArray> {
      while (!pattern.test(output)) {
        const { done, value } = await reader.read();
        if (done) throw new Error(`the task ended without printing ${pattern}:\n${output}`);
        output += value;
      }
      return pattern.exec(output)!;
    },
    stop,
    [Symbol.asyncDispose]: async (): Promise<void> => void await stop("SIGTERM"),
  };
}

/** Waits for a port to be free, which shows that the workerd which held it has gone. */
export async function untilFree(url: string): Promise<void> {
  for (let tries = 100;; tries--) {
    try {
      return Deno.listen({ hostname: "127.0.0.1", port: Number(new URL(url).port) }).close();
    } catch (error) {
      if (tries === 0) throw error;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}

function optionsWith(env: Env): Deno.CommandOptions {
  return { cwd: ROOT, env: { NO_COLOR: "1", FENCE_SECRET: SECRET, ...env } };
}
