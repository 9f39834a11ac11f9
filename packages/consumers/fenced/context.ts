import type { Clock } from "./clock.ts";
import type { ConsumeError } from "./consume_error.ts";
import type { Settings } from "./settings.ts";
import type { Ack } from "./types.ts";

/** What the parts of one consumer share. */
export interface Context<Message> {
  readonly settings: Settings<Message>;
  readonly clock: Clock;
  /** Asks for a turn, in which every part looks at the state and does what is due. */
  changed(): void;
  report(error: ConsumeError): void;
  reportAck(ack: Ack): void;
}
