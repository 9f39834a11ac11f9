import type { Env, KeyValueStore, RequestContext } from "./bindings.ts";
import { createApp } from "./http/app.ts";

export { GroupObject } from "./object/group_object.ts";

const app = createApp();

export default {
  fetch(request: Request, env: Env, context: RequestContext): Response | Promise<Response> {
    return app.fetch(request, { ...env, GENERATIONS: withLastingReads(env.GENERATIONS, context) });
  },
};

/** An ack does not wait for a slow read. Cloudflare would cancel it then, but later acks can use it. */
function withLastingReads(kv: KeyValueStore, context: RequestContext): KeyValueStore {
  return {
    get(key, options): Promise<string | null> {
      const read = kv.get(key, options);
      context.waitUntil(read.catch(() => {})); // Its reader logs a failure.
      return read;
    },
    put: (key, value) => kv.put(key, value),
  };
}
