// @platformatic/kafka's hooks and events leave out what its requests to the coordinator carry, so we
// stand between it and those. It exports `kGetApi` but does not document it: hence the peer range.
import { callbackify, promisify } from "node:util";
import { type API, type Base, type Callback, type Connection, kGetApi } from "@platformatic/kafka";

/** The part of a client that finds the function which sends a request. */
export type Client = Pick<Base, typeof kGetApi>;

/** Takes the place of a request. `send` passes it on, with these arguments or others. */
export type Interceptor<Request extends unknown[], Response> = (
  request: Request,
  send: (request: Request) => Promise<Response>,
  connection: Connection,
) => Promise<Response>;

/**
 * Routes one client's requests of one kind, such as "JoinGroup", through `interceptor`. Of several
 * interceptors, the first to be added is nearest to the broker.
 */
export function intercept<Request extends unknown[], Response>(
  client: Client,
  kind: string,
  interceptor: Interceptor<Request, Response>,
): void {
  type Api = API<Request, Response>;
  const getApi = client[kGetApi].bind(client)<Request, Response>;

  function intercepted({ async: send, key, version }: Api): Api {
    const async: Api["async"] = (connection, ...request) =>
      interceptor(request, (request) => send(connection, ...request), connection);
    // Node's types for `callbackify` cannot follow a generic list of arguments.
    const withCallback = (callbackify as (async: unknown) => unknown)(async) as Api;
    return Object.assign(withCallback, { async, key, version });
  }

  client[kGetApi] = function (name: string, callback: Callback<Api>): void {
    if (name !== kind) return getApi(name, callback);
    getApi(name, (error, api) => callback(error, api && intercepted(api)));
  } as Client[typeof kGetApi];
}

/** Sends a request of our own, in the newest version that both client and broker know. */
export async function sendRequest<Request extends unknown[], Response>(
  client: Client,
  connection: Connection,
  kind: string,
  request: Request,
): Promise<Response> {
  const api = await promisify(client[kGetApi].bind(client)<Request, Response>)(kind);
  return api!.async(connection, ...request);
}
