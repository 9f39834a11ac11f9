import { ints } from "../arrays.ts";
import { placeRoundRobin } from "../classic/round_robin.ts";
import type { Claims } from "../group/claims.ts";
import { type IndexedGroup, NOBODY, noOwners } from "../group/indexed_group.ts";
import { admit } from "./admission.ts";
import { Dice } from "./dice.ts";
import { follow, plannedJoin } from "./plan.ts";
import { Tally } from "./tally.ts";

/** The most partitions that get a plan, whose cost grows faster than their number. */
const MAX_PLANNED = 10_000;
/** How many future joins a choice is tried against. */
const FORESIGHT = 8;
/** The most counts, topics times members, that a tally may hold. */
const MAX_CELLS = 1 << 24;
/** The first attempt usually lasts. If none does, the search ends after about this many counts. */
const PATIENCE = 1 << 17;
const MIN_ATTEMPTS = 8;

/**
 * Sticky for a group with equal subscriptions and no racks that is new, or has gained one member.
 * Returns null for any other, and wherever the general solver is sure to spread as well.
 *
 * Spread ranks below moves, so it takes foresight. With topics of 4, 2 and 1 partitions and three
 * members, one member has two of the first topic and must give one to a fourth. That is the only
 * move allowed if it is also the member with three in all; if not, the topic stays uneven. So of
 * the even results, this picks one that later joins can keep even: for certain if the group is on
 * the plan (`plan.ts`), and otherwise as far as a search can see.
 */
export function placeGrowing(group: IndexedGroup, claims: Claims): Int32Array | null {
  const { members, topics, audiences, audienceOf } = group;
  if (group.subscriptionCount !== 1) return null;
  const sizes = topics.map(({ partitions }, at) => partitions * audiences.sizeOf(audienceOf[at]));
  // Once there are this many members, none has two of a topic, and nothing can go wrong.
  const largest = sizes.reduce((a, b) => Math.max(a, b), 0);
  const seats = Math.min(members.length + FORESIGHT, largest);
  const fitsTally = sizes.length * seats <= MAX_CELLS;

  const total = sizes.reduce((sum, size) => sum + size, 0);
  // A lone topic is even whenever the loads are.
  const hasPlan = total > largest && total <= MAX_PLANNED;

  if (claims.isEmpty) {
    if (largest <= members.length || !fitsTally) return placeRoundRobin(group);
    const planned = hasPlan ? plannedJoin(sizes, members.length).after : null;
    const tally = planned ??
      farthestSighted((dice, attempt) =>
        Tally.dealt(sizes, members.length, seats, attempt > 0 ? dice : undefined)
      );
    return toOwners(group, claims, tally!, members.length - 1);
  }

  if (largest < members.length || !fitsTally) return null;
  const newcomer = newcomerIn(group, sizes, claims);
  if (newcomer === NOBODY) return null;
  const before = tallyOf(group, claims, new Tally(sizes, members.length - 1, seats), newcomer);
  if (!before.isEven()) return null;
  const planned = hasPlan ? follow(plannedJoin(sizes, members.length), before) : null;
  const tally = planned ?? farthestSighted((dice) => {
    const after = before.copy();
    return admit(after, dice) ? after : null;
  });
  return tally && toOwners(group, claims, tally, newcomer);
}

/** The first candidate that stays even as all its seats fill, or else the one that lasts longest. */
function farthestSighted(candidate: (dice: Dice, attempt: number) => Tally | null): Tally | null {
  const dice = new Dice();
  let best: Tally | null = null;
  let farthest = 0;
  for (let attempt = 0, cells = 0; attempt < MIN_ATTEMPTS || cells < PATIENCE; attempt++) {
    const tally = candidate(dice, attempt);
    if (!tally) break;
    const future = tally.copy();
    let reach = future.memberCount;
    while (reach < future.seats && admit(future, dice)) reach++;
    if (reach === future.seats) return tally;
    if (reach > farthest) [best, farthest] = [tally, reach];
    cells += tally.sizes.length * tally.seats;
  }
  return best;
}

/** The one member with nothing, if the others hold everything by claims of equal worth. */
function newcomerIn(group: IndexedGroup, sizes: number[], { holderOf, isCurrent }: Claims): number {
  const holds = ints(group.members.length);
  for (let topic = 0; topic < sizes.length; topic++) {
    for (let at = group.firstPartition[topic], end = at + sizes[topic]; at < end; at++) {
      if (holderOf[at] < 0) return NOBODY;
      holds[holderOf[at]] = 1;
    }
  }
  const newcomer = holds.indexOf(0);
  const others = isCurrent.filter((_, member) => member !== newcomer);
  const isJoin = newcomer === holds.lastIndexOf(0) && others.every((each) => each === others[0]);
  return isJoin ? newcomer : NOBODY;
}

// The newcomer belongs in the last seat, so it trades places with the last member.
function traded(at: number, newcomer: number, last: number): number {
  return at === newcomer ? last : at === last ? newcomer : at;
}

function tallyOf(group: IndexedGroup, claims: Claims, tally: Tally, newcomer: number): Tally {
  const last = group.members.length - 1;
  tally.sizes.forEach((size, topic) => {
    for (let at = group.firstPartition[topic], end = at + size; at < end; at++) {
      tally.add(topic, traded(claims.holderOf[at], newcomer, last), 1);
    }
  });
  return tally;
}

/** Holders keep their lowest partitions, as many as the tally says. The rest are dealt in turn. */
function toOwners(group: IndexedGroup, claims: Claims, tally: Tally, newcomer: number): Int32Array {
  const last = group.members.length - 1;
  const ownerOf = noOwners(group);
  let nextSeat = 0;
  tally.sizes.forEach((size, topic) => {
    for (let at = group.firstPartition[topic], end = at + size; at < end; at++) {
      const holder = claims.holderOf[at];
      let seat = holder >= 0 ? traded(holder, newcomer, last) : nextSeat;
      if (holder >= 0 && tally.at(topic, seat) === 0) seat = last;
      while (tally.at(topic, seat) === 0) seat = seat === last ? 0 : seat + 1;
      tally.add(topic, seat, -1);
      ownerOf[at] = traded(seat, newcomer, last);
      nextSeat = seat === last ? 0 : seat + 1;
    }
  });
  return ownerOf;
}
