const watchers = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `listener` when the signal aborts, until the returned function is called. A signal gets one
 * real listener however many calls share it: each further one costs a scan, and Node warns at 11.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  const listeners = watchers.get(signal) ?? watch(signal);
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Waits, or rejects with the signal's reason as soon as it aborts. */
export function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const timer = setTimeout(() => {
      unwatch();
      resolve();
    }, ms);
    const unwatch = onAbort(signal, () => {
      clearTimeout(timer);
      reject(signal?.reason);
    });
  });
}

/**
 * Gives what `run` gives, or undefined if time runs out; rejects if the signal aborts. It returns on
 * time even if `run` ignores the signal that it is given.
 */
export async function within<T>(
  ms: number,
  signal: AbortSignal | undefined,
  run: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  signal?.throwIfAborted();
  const controller = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  let unwatch: (() => void) | undefined;
  try {
    return await new Promise<T | undefined>((resolve, reject) => {
      timer = setTimeout(() => {
        resolve(undefined);
        controller.abort();
      }, ms);
      unwatch = onAbort(signal, () => {
        reject(signal?.reason);
        controller.abort();
      });
      run(controller.signal).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    unwatch?.();
  }
}

function watch(signal: AbortSignal): Set<() => void> {
  const listeners = new Set<() => void>();
  watchers.set(signal, listeners);
  signal.addEventListener("abort", () => {
    for (const listener of listeners) listener();
    listeners.clear();
  }, { once: true });
  return listeners;
}
