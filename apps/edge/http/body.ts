import { LIMITS } from "@fenceline/ack-fencing";
import * as v from "valibot";
import { waitAtMost } from "./patience.ts";
import { Problem } from "./problem.ts";

// Fatal, because two different ids in another encoding could both decode to U+FFFD.
const decoder = new TextDecoder("utf-8", { fatal: true });

const DISCARD_BYTES = 8 * LIMITS.requestBytes;
const DISCARD_MS = 500;

/** Reads JSON whatever the Content-Type, or throws a 413, or a 400 that names the field at fault. */
export async function readBody<T>(request: Request, schema: v.GenericSchema<T>): Promise<T> {
  const bytes = await readBytes(request);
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

/**
 * Lets a refused request finish sending, within reason. Otherwise the connection closes under it,
 * and the caller sees a broken pipe instead of the reason.
 */
export async function discardBody({ body }: Request): Promise<void> {
  if (!body || body.locked) return;
  await waitAtMost(DISCARD_MS, readUpTo(DISCARD_BYTES, body.getReader(), () => {}).catch(() => {}));
}

async function readBytes(request: Request): Promise<ArrayBuffer> {
  const declared = request.headers.get("Content-Length");
  if (declared !== null && !request.headers.has("Transfer-Encoding")) {
    if (Number(declared) <= LIMITS.requestBytes) return await request.arrayBuffer();
  } else {
    const chunks: Uint8Array<ArrayBuffer>[] = [];
    const reader = request.body?.getReader();
    if (!reader || await readUpTo(LIMITS.requestBytes, reader, (chunk) => chunks.push(chunk))) {
      return await new Blob(chunks).arrayBuffer();
    }
    reader.releaseLock();
  }
  throw new Problem(413, `the body is over the limit of ${LIMITS.requestBytes} bytes`);
}

/** Says whether the stream ended within the limit. */
async function readUpTo(
  limit: number,
  reader: ReadableStreamDefaultReader<Uint8Array<ArrayBuffer>>,
  take: (chunk: Uint8Array<ArrayBuffer>) => void,
): Promise<boolean> {
  for (let length = 0; length <= limit;) {
    const { done, value } = await reader.read();
    if (done) return true;
    length += value.length;
    take(value);
  }
  return false;
}

function problemFrom({ path, input, message, received }: v.GenericIssue): Problem {
  const steps = path?.map(({ key }) => typeof key === "number" ? `[${key}]` : `.${key}`);
  const field = steps?.join("").slice(1);
  const fault = input === undefined ? "is missing" : `${message}, got ${received.slice(0, 40)}`;
  return new Problem(400, `${field ?? "the body"} ${fault}`, { field });
}
