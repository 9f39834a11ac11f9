import { constants } from "node:os";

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
  try {
    await body(controller.signal);
  } catch (error) {
    if (!controller.signal.aborted) throw error;
  }
}
