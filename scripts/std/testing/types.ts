// Stands in for @std/testing/types where JSR is out of reach: only what the tests use.

export type IsExact<A, B> = (<T>() => T extends A ? 1 : 2) extends (<T>() => T extends B ? 1 : 2)
  ? true
  : false;

/** The type checker does the asserting. */
export function assertType<Verdict extends boolean>(_expected: Verdict): void {}
