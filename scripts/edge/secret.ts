import { existsSync, linkSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { isStrongSecret, SHORTEST_SECRET_BYTES } from "../../apps/edge/http/tokens.ts";
import { temporaryFolder } from "../files.ts";
import { CACHE } from "../paths.ts";
import { randomSecret } from "./workerd.ts";

const LOCAL_SECRET = join(CACHE, "dev-secret");

/** The secret in an environment variable, if that is set. Throws if the Worker could not use it. */
export function secretIn(variable: "FENCE_SECRET" | "FENCE_SECRET_PREVIOUS"): string | undefined {
  const secret = Deno.env.get(variable);
  return secret === undefined ? undefined : checked(secret, variable);
}

/** `FENCE_SECRET`, or else this checkout's own secret; and which of the two it is. */
export function signingSecret(): { secret: string; source: string } {
  const secret = secretIn("FENCE_SECRET");
  if (secret) return { secret, source: "FENCE_SECRET" };
  return { secret: secretKeptIn(LOCAL_SECRET), source: "the local secret in .cache/dev-secret" };
}

/** The secret in a file that only its owner can read, made on first use. */
export function secretKeptIn(path: string): string {
  if (!existsSync(path)) {
    mkdirSync(dirname(path), { recursive: true });
    using folder = temporaryFolder(dirname(path));
    const draft = join(folder.path, "secret");
    Deno.writeTextFileSync(draft, `${randomSecret()}\n`, { mode: 0o600 });
    try {
      // A link never replaces a file, so `dev` and `token` started together agree on one secret.
      linkSync(draft, path);
    } catch (error) {
      if (!existsSync(path)) throw error;
    }
  }
  return checked(Deno.readTextFileSync(path).trim(), path);
}

function checked(secret: string, source: string): string {
  // Some tools trim a secret and some do not, and then no token works.
  if (secret !== secret.trim()) throw new Error(`${source} starts or ends with white space`);
  if (isStrongSecret(secret)) return secret;
  throw new Error(
    `${source} is ${secret ? "too short" : "empty"}: it needs at least ${SHORTEST_SECRET_BYTES} ` +
      "bytes. `openssl rand -hex 32` makes one.",
  );
}
