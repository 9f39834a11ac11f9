// Stands in for @std/assert where JSR is out of reach: only what the tests use, and never laxer.
import nodeAssert from "node:assert/strict";
import { assertHiddenFieldsEqual } from "./hidden_fields.ts";

// deno-lint-ignore no-explicit-any -- a constructor's parameters are contravariant
type Class<T> = abstract new (...args: any[]) => T;

export function assert(condition: unknown, message = "expected a truthy value"): asserts condition {
  nodeAssert.ok(condition, message);
}

export function assertFalse(
  condition: unknown,
  message = "expected a falsy value",
): asserts condition is false | 0 | 0n | "" | null | undefined {
  assert(!condition, message);
}

export function assertEquals<T>(actual: T, expected: T, message?: string): void {
  try {
    nodeAssert.deepEqual(actual, expected);
    assertHiddenFieldsEqual(actual, expected);
  } catch (error) {
    // Given a message, node:assert would drop the diff.
    if (message && error instanceof Error) error.message = `${message}: ${error.message}`;
    throw error;
  }
}

export function assertStrictEquals<T>(actual: unknown, expected: T): asserts actual is T {
  nodeAssert.equal(actual, expected);
}

export function assertInstanceOf<T>(actual: unknown, type: Class<T>): asserts actual is T {
  assert(actual instanceof type, `expected a ${type.name}, got ${actual}`);
}

export function assertMatch(actual: string, pattern: RegExp): void {
  nodeAssert.match(actual, pattern);
}

export function assertStringIncludes(actual: string, part: string): void {
  assert(actual.includes(part), `expected "${actual}" to include "${part}"`);
}

export function assertGreater<T>(actual: T, bound: T, message = ""): void {
  assert(actual > bound, `expected ${actual} > ${bound} ${message}`);
}

export function assertGreaterOrEqual<T>(actual: T, bound: T, message = ""): void {
  assert(actual >= bound, `expected ${actual} >= ${bound} ${message}`);
}

export function assertLess<T>(actual: T, bound: T, message = ""): void {
  assert(actual < bound, `expected ${actual} < ${bound} ${message}`);
}

export function assertLessOrEqual<T>(actual: T, bound: T, message = ""): void {
  assert(actual <= bound, `expected ${actual} <= ${bound} ${message}`);
}

export function assertThrows<E extends Error>(run: () => unknown, type: Class<E>, part = ""): E {
  try {
    run();
  } catch (error) {
    return matching(error, type, part);
  }
  nodeAssert.fail("expected a throw");
}

export function assertRejects<E extends Error>(
  run: () => PromiseLike<unknown>,
  type: Class<E>,
  part = "",
): Promise<E> {
  // A synchronous throw is no rejection, so `run` stays outside the handlers.
  return Promise.resolve(run()).then(
    () => nodeAssert.fail("expected a rejection"),
    (error: unknown) => matching(error, type, part),
  );
}

function matching<E extends Error>(error: unknown, type: Class<E>, part: string): E {
  assertInstanceOf(error, type);
  assertStringIncludes(error.message, part);
  return error;
}
