import { sleep, within } from "./abort.ts";
import {
  FenceAuthError,
  type FenceError,
  FenceReplyError,
  FenceRequestError,
  FenceTimeoutError,
  FenceUnavailableError,
} from "./errors.ts";
import { cleanToken, type Settings } from "./options.ts";

/** One request to a group's fence. */
export interface Exchange<Answer> {
  /** What follows the group in the URL. */
  path: string;
  /** JSON to post. Without it, the request is a GET. */
  body?: string;
  /** Gives the answer in a reply's JSON, or else says what is wrong with it. */
  read(reply: unknown): Answer | string;
}

/** Why one try gave no answer. */
interface Failure {
  kind: typeof FenceError;
  reason: string;
  inDoubt: boolean;
  status?: number;
  retryAfterMs?: number;
}

type Tried<Answer> = { answer: Answer } | Failure;

/** Backoff grows no further, and a server that asks for a longer wait gets no retry. */
const LONGEST_WAIT_MS = 10_000;

/**
 * Sends a request until it is answered, fails for good, or runs out of retries. Any request may be
 * sent again, because a fence that has applied it once changes nothing the second time.
 */
export async function exchange<Answer extends object>(
  settings: Settings,
  request: Exchange<Answer>,
  signal: AbortSignal | undefined,
): Promise<Answer> {
  const { timeoutMs, retries, backoffMs } = settings;
  let inDoubt = false;
  let retried = 0;
  let refreshed = false;
  let refresh = false;
  for (let tries = 1;; tries++) {
    const tried: Tried<Answer> = await within(timeoutMs, signal, (signal) =>
      tryOnce(settings, request, refresh, signal)) ??
      { kind: FenceTimeoutError, reason: `no reply within ${timeoutMs} ms`, inDoubt: true };
    if ("answer" in tried) return tried.answer;
    const { kind, reason, status, retryAfterMs = 0 } = tried;
    inDoubt ||= tried.inDoubt;

    if (status === 401 && settings.canRefresh && !refreshed) {
      refresh = refreshed = true;
      continue;
    }
    // A try that left no doubt and is worth repeating got no token, so the refresh is still owed.
    refresh &&= !tried.inDoubt;

    const mayPass = kind === FenceUnavailableError || kind === FenceTimeoutError;
    if (!mayPass || retried >= retries || retryAfterMs > LONGEST_WAIT_MS) {
      const call = `${request.body ? "POST" : "GET"} ${settings.groupUrl}${request.path}`;
      const count = tries > 1 ? ` after ${tries} tries` : "";
      throw new kind(`${call} failed${count}: ${reason}`, { inDoubt, status });
    }
    // Chance spreads out the clients that one outage made fail together.
    const ceiling = Math.min(backoffMs * 2 ** Math.min(retried++, 30), LONGEST_WAIT_MS);
    await sleep(retryAfterMs + ceiling * (1 + Math.random()) / 2, signal);
  }
}

async function tryOnce<Answer extends object>(
  settings: Settings,
  { path, body, read }: Exchange<Answer>,
  refresh: boolean,
  signal: AbortSignal,
): Promise<Tried<Answer>> {
  const token = await tokenFor(settings, refresh);
  if (typeof token !== "string") return token;
  // Called as a method, the `fetch` of Workers and browsers throws.
  const { fetch } = settings;
  let response: Response;
  let text: string;
  try {
    signal.throwIfAborted();
    response = await fetch(settings.groupUrl + path, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body,
      // Following one could turn a POST into a GET, or send the token somewhere else.
      redirect: "manual",
      signal,
    });
    text = await response.text();
  } catch (error) {
    // Only its words are kept: the error itself may hold the request, token and all.
    return { kind: FenceUnavailableError, reason: redact(describe(error), token), inDoubt: true };
  }

  const reply = parseJson(text);
  if (!response.ok) return failureOf(response, reply, token);
  const answer = read(reply);
  if (typeof answer !== "string") return { answer };
  const reason = `the reply is not a fence's: ${answer}`;
  return { kind: FenceReplyError, reason, inDoubt: true, status: response.status };
}

async function tokenFor(settings: Settings, refresh: boolean): Promise<string | Failure> {
  let token: string;
  try {
    token = await settings.token({ refresh });
  } catch (error) {
    const reason = `the token function threw: ${redact(describe(error))}`;
    return { kind: FenceUnavailableError, reason, inDoubt: false };
  }
  try {
    return cleanToken(token);
  } catch (error) {
    return { kind: FenceAuthError, reason: describe(error), inDoubt: false };
  }
}

function failureOf({ status, headers }: Response, problem: unknown, token: string): Failure {
  const detail = (problem as { detail?: unknown } | undefined)?.detail;
  const reason = typeof detail === "string"
    ? `HTTP ${status}: ${redact(detail, token)}`
    : `HTTP ${status}${status < 400 || status === 404 ? ": check the url option" : ""}`;
  if (status >= 500 || status === 408 || status === 429) {
    const retryAfterMs = waitAskedBy(headers.get("retry-after"));
    return { kind: FenceUnavailableError, reason, inDoubt: true, status, retryAfterMs };
  }
  const kind = status === 401 || status === 403 ? FenceAuthError : FenceRequestError;
  return { kind, reason, inDoubt: false, status };
}

/** `Retry-After` is a count of seconds, or a date. */
function waitAskedBy(header: string | null): number {
  if (header === null) return 0;
  const ms = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000;
  return ms > 0 ? ms : 0;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Node says only "fetch failed", and keeps the reason in the cause. */
function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const cause = error.cause as { message?: string; code?: string } | undefined;
  const reason = cause?.message || cause?.code;
  return reason ? `${error.message} (${reason})` : error.message;
}

/** Others' words, made fit for an error: short, and without this token or any other JWT. */
function redact(text: string, token?: string): string {
  const hidden = token ? text.replaceAll(token, "[token]") : text;
  return hidden.replace(/\beyJ[\w.-]{8,}/g, "[token]").slice(0, 500);
}
