import { type FenceClient, FenceError, FenceRequestError } from "@fenceline/ack-fencing/client";
import type { Referee } from "../checks/referee.ts";
import type { World } from "../world.ts";
import type { Broker } from "./broker.ts";

/** What the members and handlers of one group share. */
export interface Stage extends World {
  topic: string;
  /** Message ids are padded to this length. */
  idLength: number;
  broker: Broker;
  referee: Referee;
  connect(scope: "own" | "ack"): FenceClient;
}

/** Makes one operation, a call to the client. Gives nothing if a fault or an abort stopped it. */
export async function operate<T>({ faults }: World, call: Promise<T>): Promise<T | undefined> {
  faults.count("operations");
  try {
    return await call;
  } catch (error) {
    const wasAborted = error instanceof DOMException && error.name === "AbortError";
    if (!wasAborted && (!(error instanceof FenceError) || error instanceof FenceRequestError)) {
      throw error;
    }
    faults.count(`call ended in ${error.name}`);
    return undefined;
  }
}
