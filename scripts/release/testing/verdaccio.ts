import { join } from "node:path";
import { writeJson } from "../../files.ts";
import { NODE_CURRENT, VERDACCIO } from "./tools.ts";

/** An npm registry on loopback that knows of no other registry. */
export interface Verdaccio extends AsyncDisposable {
  url: string;
  /** Makes a user, and returns its token. */
  signUp(name: string): Promise<string>;
}

// Verdaccio's own command cannot take any free port, and would outlive a killed test.
const SERVE = `
  const server = await require(process.argv[1]).runServer(process.argv[2]);
  server.listen(0, "127.0.0.1", () => console.log(server.address().port));
  process.stdin.on("end", () => process.exit()).resume();
`;

/** `publishers` says who may publish what, by patterns of package names; the first match decides. */
export async function startVerdaccio(
  folder: string,
  publishers: Record<string, string>,
): Promise<Verdaccio> {
  const config = join(folder, "config.yaml");
  writeJson(config, {
    storage: "storage",
    auth: { htpasswd: { file: "htpasswd" } },
    packages: Object.fromEntries(
      Object.entries(publishers).map(([names, publish]) => [names, { access: "$all", publish }]),
    ),
    web: { enable: false },
    log: { type: "stderr", level: "fatal" },
  });
  const child = new Deno.Command(NODE_CURRENT, {
    args: ["-e", `(async () => {${SERVE}})()`, VERDACCIO, config],
    stdin: "piped",
    stdout: "piped",
  }).spawn();

  const output = child.stdout.pipeThrough(new TextDecoderStream()).getReader();
  const port = Number((await output.read()).value);
  if (!port) throw new Error("verdaccio did not start");
  const url = `http://127.0.0.1:${port}/`;

  return {
    url,
    async signUp(name: string): Promise<string> {
      const response = await fetch(`${url}-/user/org.couchdb.user:${name}`, {
        method: "PUT",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ name, password: crypto.randomUUID() }),
      });
      return (await response.json() as { token: string }).token;
    },
    async [Symbol.asyncDispose](): Promise<void> {
      await child.stdin.close();
      await child.status;
      await output.cancel();
    },
  };
}
