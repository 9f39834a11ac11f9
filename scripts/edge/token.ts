// Mints a token. Only the token goes to standard output, so that a shell can capture it.
import { checkGroup } from "@fenceline/ack-fencing";
import { SCOPES } from "../../apps/edge/http/tokens.ts";
import { runScript } from "../command.ts";
import { readFlags } from "./flags.ts";
import { signingSecret } from "./secret.ts";
import { mintToken } from "./workerd.ts";

const USAGE = `Usage: TOKEN=$(deno task token [--group NAME] [--scope SCOPES] [--expires-in TIME])

Prints a token signed with FENCE_SECRET, or else with the local secret that \`deno task dev\` uses.

  --group NAME       the one group that it is for (default: *, every group)
  --scope SCOPES     own, ack or own,ack (default: own,ack)
  --expires-in TIME  such as 90s, 30m, 12h or 90d (default: 24h)`;

const SECONDS_IN: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

async function main(): Promise<void> {
  const flags = readFlags(USAGE, {
    group: { type: "string", default: "*" },
    scope: { type: "string", multiple: true, default: [...SCOPES] },
    "expires-in": { type: "string", default: "24h" },
  });
  const { group } = flags;
  checkGroup(group);
  const scope = scopeFrom(flags.scope);
  const lifetimeSeconds = secondsIn(flags["expires-in"]);
  const { secret, source } = signingSecret();

  const groups = group === "*" ? "every group" : `group ${JSON.stringify(group)}`;
  console.error(
    `For ${groups}, scope "${scope}", good for ${flags["expires-in"]}, signed with ${source}.`,
  );
  console.log(await mintToken(secret, { group, scope, lifetimeSeconds }));
}

function scopeFrom(flags: string[]): string {
  const named = flags.join(" ").trim().split(/[\s,]+/);
  const unknown = named.find((name) => !SCOPES.some((scope) => scope === name));
  if (unknown !== undefined) throw new Error(`--scope must be own, ack or both, got "${unknown}"`);
  return SCOPES.filter((scope) => named.includes(scope)).join(" ");
}

function secondsIn(time: string): number {
  const [, count, unit] = /^([1-9]\d{0,8})([smhd])$/.exec(time) ?? [];
  if (count) return Number(count) * SECONDS_IN[unit];
  throw new Error(`--expires-in must be a number and a unit (s, m, h or d), got "${time}"`);
}

await runScript(main);
