import { assert, assertEquals, assertThrows } from "@std/assert";
import { stub } from "@std/testing/mock";
import { join } from "node:path";
import { isStrongSecret } from "../../apps/edge/http/tokens.ts";
import { temporaryFolder } from "../files.ts";
import { secretIn, secretKeptIn } from "./secret.ts";
import { SECRET } from "./testing/tasks.ts";

Deno.test("the local secret is made once, for its owner's eyes only", () => {
  using folder = temporaryFolder();
  const path = join(folder.path, "new", "secret");
  const secret = secretKeptIn(path);
  assert(isStrongSecret(secret));
  assertEquals(secretKeptIn(path), secret);
  assertEquals(Deno.statSync(path).mode! & 0o777, 0o600);
});

Deno.test("a secret that is set but unfit is refused, not replaced", () => {
  const cases = [["", "is empty"], [SECRET.slice(1), "is too short"], [
    `${SECRET}\r`,
    "white space",
  ]];
  for (const [secret, message] of cases) {
    using _ = stub(Deno.env, "get", () => secret);
    assertThrows(() => secretIn("FENCE_SECRET"), Error, message);
  }
});
