import { LIMITS } from "@fenceline/ack-fencing";
import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import * as v from "valibot";
import { Problem } from "./problem.ts";

// Fatal, because two different ids in another encoding could both decode to U+FFFD.
const decoder = new TextDecoder("utf-8", { fatal: true });

export const limitBody: MiddlewareHandler = bodyLimit({
  maxSize: LIMITS.requestBytes,
  onError(): never {
    throw new Problem(413, `the body is over the limit of ${LIMITS.requestBytes} bytes`);
  },
});

/** Reads JSON whatever the Content-Type, or throws a 400 that names the field at fault. */
export function parseBody<T>(bytes: ArrayBuffer, schema: v.GenericSchema<T>): T {
  let json: unknown;
  try {
    json = JSON.parse(decoder.decode(bytes));
  } catch (error) {
    const fault = error instanceof SyntaxError ? `JSON: ${error.message}` : "UTF-8 text";
    throw new Problem(400, `the body is not ${fault}`);
  }
  const { success, output, issues } = v.safeParse(schema, json, { abortEarly: true });
  if (success) return output;
  throw problemFrom(issues[0]);
}

function problemFrom({ path, input, message, received }: v.GenericIssue): Problem {
  const steps = path?.map(({ key }) => typeof key === "number" ? `[${key}]` : `.${key}`);
  const field = steps?.join("").slice(1);
  const fault = input === undefined ? "is missing" : `${message}, got ${received.slice(0, 40)}`;
  return new Problem(400, `${field ?? "the body"} ${fault}`, { field });
}
