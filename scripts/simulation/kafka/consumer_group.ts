import { longDelay } from "../world.ts";
import { Handlers } from "./handlers.ts";
import { Member } from "./member.ts";
import type { Stage } from "./stage.ts";

const FIRST_MEMBERS = 3;
const MOST_MEMBERS = 8;

/** Runs a group's members, and upsets them in every way that Kafka allows until faults cease. */
export async function runConsumerGroup(stage: Stage): Promise<never> {
  const { clock, random, faults, broker } = stage;
  const handlers = new Handlers(stage);
  const members = new Set<Member>();
  const add = (): Member => {
    const member = new Member(stage, handlers);
    members.add(member);
    return member;
  };
  const anyone = (): Member => random.pick([...members]);
  const remove = (): Member => {
    const member = anyone();
    members.delete(member);
    return member;
  };

  while (true) {
    while (members.size < FIRST_MEMBERS) add();
    await clock.sleep(1000);
    broker.expireSessions();

    if (members.size < MOST_MEMBERS && faults.strikes("member joined")) add();
    if (faults.strikes("member frozen")) anyone().frozenUntil = clock.now + longDelay(stage);
    if (faults.strikes("member cut off from the broker")) {
      anyone().cutOffUntil = clock.now + longDelay(stage);
    }
    if (faults.strikes("static member restarted")) {
      // The old process lives on for a while, and does not know that it has been replaced.
      const old = remove();
      old.cutOffUntil = Infinity;
      clock.after(longDelay(stage), () => old.stop("crashed"));
      broker.replace(old.id, add().id);
    }
    if (faults.strikes("group started again")) broker.startAgain();
    if (faults.strikes("member left")) remove().stop("left");
    if (faults.strikes("member crashed")) remove().stop("crashed");
  }
}
