// Stands in for @std/testing/mock where JSR is out of reach: only what the tests use.

interface Recorded<Args> {
  calls: { args: Args }[];
}

export function spy<Args extends unknown[], Return>(
  run: (...args: Args) => Return,
): ((...args: Args) => Return) & Recorded<Args> {
  const calls: { args: Args }[] = [];
  return Object.assign((...args: Args): Return => {
    calls.push({ args });
    return run(...args);
  }, { calls });
}

export function stub<Self extends object, Key extends keyof Self>(
  self: Self,
  key: Key,
  replacement: Self[Key] extends (...args: infer Args) => infer Return ? (...args: Args) => Return
    : never,
): Recorded<Self[Key] extends (...args: infer Args) => unknown ? Args : never> & Disposable {
  const original = self[key];
  const recorded = spy(replacement as (...args: never) => unknown);
  self[key] = recorded as Self[Key];
  return { calls: recorded.calls, [Symbol.dispose]: (): void => void (self[key] = original) };
}
