import { constants } from "node:os";
import process from "node:process";
import { capture } from "../command.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/**
 * Runs `body` with a signal that aborts when the process is told to stop, so that it can end its
 * children first. The exit code is then the usual one for that signal, whatever `body` throws.
 */
export async function withStopSignal(body: (stop: AbortSignal) => Promise<void>): Promise<void> {
  const controller = new AbortController();
  for (const name of SIGNALS) {
    Deno.addSignalListener(name, () => {
      Deno.exitCode = 128 + constants.signals[name];
      controller.abort();
    });
  }
  const isUnderNpx = /^["']?deno["']?$/.test(Deno.env.get("npm_lifecycle_script") ?? "");
  if (isUnderNpx) stopWithNpx().catch(() => {}); // There may be no ps.
  try {
    await body(controller.signal);
  } catch (error) {
    if (!controller.signal.aborted) throw error;
  }
}

/** npx runs `deno task` through a shell, which dies of a signal without passing it on. */
async function stopWithNpx(): Promise<void> {
  const shell = Number(await capture("ps", ["-o", "ppid=", "-p", `${Deno.ppid}`]));
  Deno.unrefTimer(setInterval(() => {
    try {
      process.kill(shell, 0);
    } catch (error) {
      if ((error as { code?: string }).code === "ESRCH") Deno.kill(Deno.pid, "SIGTERM");
    }
  }, 250));
}
