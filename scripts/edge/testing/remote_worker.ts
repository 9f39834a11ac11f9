// The Worker, with a route that stands for a user's own: it acks through one client for all requests.
import type { Env, RequestContext } from "../../../apps/edge/bindings.ts";
import fenceWorker from "../../../apps/edge/worker.ts";
import { FenceClient } from "../../../packages/ack-fencing/client/mod.ts";
import type { Delivery } from "../../../packages/ack-fencing/types.ts";

export { GroupObject } from "../../../apps/edge/worker.ts";

let fence: FenceClient | undefined;

export default {
  async fetch(request: Request, env: Env, context: RequestContext): Promise<Response> {
    const { origin, pathname } = new URL(request.url);
    if (pathname !== "/jobs") return fenceWorker.fetch(request, env, context);
    const { group, token, acks }: { group: string; token: string; acks: Delivery[] } = await request
      .json();
    const client = fence ??= new FenceClient({ url: origin, group, token, retries: 0 });
    return Response.json((await Promise.all(acks.map((ack) => client.acknowledge([ack])))).flat());
  },
};
