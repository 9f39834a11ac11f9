import { sign, verify } from "hono/jwt";
import { JwtTokenExpired, JwtTokenNotBefore } from "hono/utils/jwt/types";
import * as v from "valibot";
import type { Env } from "../bindings.ts";
import { BoundedCache } from "./bounded_cache.ts";
import { Problem } from "./problem.ts";

/** `own` is for a group's members; `ack` is for whoever finishes their messages. */
export const SCOPES = ["own", "ack"] as const;
export type Scope = typeof SCOPES[number];

export const SHORTEST_SECRET_BYTES = 32;

const CACHED_TOKENS_LENGTH = 500_000;

const TokenClaims = v.object({ group: v.string(), scope: v.string(), exp: v.number() });

/** A group's name or `*`, scopes separated by spaces, and the expiry in seconds since 1970. */
export type TokenClaims = v.InferOutput<typeof TokenClaims>;

const encoder = new TextEncoder();

export function isStrongSecret(secret: unknown): secret is string {
  return typeof secret === "string" && encoder.encode(secret).length >= SHORTEST_SECRET_BYTES;
}

export async function signToken(claims: TokenClaims, secret: string): Promise<string> {
  return await sign(claims, await keyFrom(secret), "HS256");
}

/** Throws a 403 unless the claims cover this group and scope. */
export function authorize(claims: TokenClaims, group: string, scope: Scope): void {
  if (claims.group !== "*" && claims.group !== group) {
    throw new Problem(403, "the token is for another group");
  }
  if (!claims.scope.split(" ").includes(scope)) {
    throw new Problem(403, `the token lacks the scope "${scope}"`, {
      headers: { "WWW-Authenticate": `Bearer error="insufficient_scope", scope="${scope}"` },
    });
  }
}

/** Checks bearer tokens. A consumer sends the same one for hours, so good ones are remembered. */
export class Authenticator {
  readonly #verified = new BoundedCache<{ claims: TokenClaims; secret: string }>(
    CACHED_TOKENS_LENGTH,
  );

  /** Gives the claims of an Authorization header, or throws a 401, or a 503 with no fit secret. */
  async authenticate(header: string = "", env: Env): Promise<TokenClaims> {
    const known = this.#verified.get(header);
    if (known && known.secret === env.FENCE_SECRET && isUnexpired(known.claims)) {
      return known.claims;
    }

    if (!isStrongSecret(env.FENCE_SECRET)) {
      const fault = env.FENCE_SECRET ? "is too short" : "is not set";
      throw new Problem(
        503,
        `the Worker's FENCE_SECRET ${fault}: it needs at least ${SHORTEST_SECRET_BYTES} bytes`,
      );
    }
    const token = /^Bearer +(\S+)$/i.exec(header)?.[1];
    if (!token) throw unauthorized('the request needs the header "Authorization: Bearer <token>"');

    for (const secret of [env.FENCE_SECRET, env.FENCE_SECRET_PREVIOUS].filter(isStrongSecret)) {
      const claims = await readClaims(token, secret);
      if (!claims) continue;
      this.#verified.set(header, { claims, secret }, header.length);
      return claims;
    }
    throw unauthorized("the token is not an HS256 JWT signed with this Worker's secret");
  }
}

/** Gives nothing if this secret did not sign the token. */
async function readClaims(token: string, secret: string): Promise<TokenClaims | undefined> {
  let payload: unknown;
  try {
    // `iat` is not checked: a minter's clock that runs a second fast would spoil every new token.
    payload = await verify(token, await keyFrom(secret), { alg: "HS256", iat: false });
  } catch (error) {
    // Hono's messages quote the token, so they go no further.
    if (error instanceof JwtTokenExpired) throw unauthorized("the token has expired");
    if (error instanceof JwtTokenNotBefore) throw unauthorized("the token is not valid yet");
    return undefined;
  }
  const { success, output, issues } = v.safeParse(TokenClaims, payload);
  if (success) return output;
  throw unauthorized(`the token's "${v.getDotPath(issues[0])}" claim is missing or malformed`);
}

function isUnexpired({ exp }: TokenClaims): boolean {
  return Date.now() < exp * 1000;
}

/** Given text instead of a key, Hono would take a secret containing "PUBLIC" for a PEM file. */
function keyFrom(secret: string): Promise<CryptoKey> {
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  return crypto.subtle.importKey("raw", encoder.encode(secret), algorithm, false, [
    "sign",
    "verify",
  ]);
}

function unauthorized(detail: string): Problem {
  return new Problem(401, detail, { headers: { "WWW-Authenticate": "Bearer" } });
}
