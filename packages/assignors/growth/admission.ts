import type { Dice } from "./dice.ts";
import type { Tally } from "./tally.ts";

const FAILED = 0x3fffffff;

/**
 * Seats one more member in an even tally, so that loads and every topic end within one partition
 * and nothing moves except to the newcomer. It finds a way whenever there is one; otherwise it
 * returns false and leaves the tally spoiled.
 */
export function admit(tally: Tally, dice: Dice): boolean {
  return new Admission(tally, dice).run();
}

/** A matching of the topics that the newcomer needs with the members that can spare them. */
class Admission {
  readonly #newcomer: number;
  readonly #fairLoad: number;
  /** By topic: the least and the most that a member may end with. */
  readonly #least: number[];
  readonly #most: number[];
  readonly #order: number[];
  /** Gifts that the giver had a choice about, and could swap for another. */
  readonly #giftTopics: number[] = [];
  readonly #givers: number[] = [];
  // The search for a giver: which search last saw a seat or a topic, and how it got there.
  #search = 0;
  readonly #seatSeenIn: number[];
  readonly #topicSeenIn: number[];
  readonly #askedFor: number[];
  readonly #returnedGift: number[];

  constructor(readonly tally: Tally, readonly dice: Dice) {
    const { sizes } = tally;
    this.#newcomer = tally.memberCount++;
    this.#fairLoad = sizes.reduce((sum, size) => sum + size) / tally.memberCount | 0;
    this.#least = sizes.map((size) => size / tally.memberCount | 0);
    this.#most = sizes.map((size) => Math.ceil(size / tally.memberCount) | 0);
    this.#order = sizes.map((_, topic) => topic);
    dice.shuffle(this.#order);
    this.#seatSeenIn = new Array(this.#newcomer);
    this.#askedFor = new Array(this.#newcomer);
    this.#topicSeenIn = new Array(sizes.length).fill(0);
    this.#returnedGift = new Array(sizes.length);
  }

  run(): boolean {
    const { tally } = this;
    const [newcomer, fair, least, most] = [this.#newcomer, this.#fairLoad, this.#least, this.#most];
    this.#takeWhatIsTooMuch();
    // The newcomer has room for `fair` gifts, so those that meet two needs at once must come first.
    this.#takeUpTo(least, fair + 1);
    this.#takeUpTo(least, fair);
    this.#takeUpTo(most, fair + 1);
    this.#takeUpTo(most, fair);

    for (let seat = 0; seat < newcomer; seat++) {
      if (tally.loadOf[seat] < fair || tally.loadOf[seat] > fair + 1) return false;
    }
    return tally.loadOf[newcomer] === fair && least.every((count, topic) => {
      const taken = tally.at(topic, newcomer);
      return taken >= count && taken <= most[topic];
    });
  }

  #takeWhatIsTooMuch(): void {
    this.#most.forEach((most, topic) => {
      if (most * this.#newcomer >= this.tally.sizes[topic]) return;
      for (let seat = 0; seat < this.#newcomer; seat++) {
        const surplus = this.tally.at(topic, seat) - most;
        if (surplus > 0) this.#give(topic, seat, surplus);
      }
    });
  }

  /** Takes all it can, up to `quota` of each topic, from members that have more than `load`. */
  #takeUpTo(quota: readonly number[], load: number): void {
    const { tally } = this;
    let spare = 0;
    for (let seat = 0; seat < this.#newcomer; seat++) {
      spare += Math.max(0, tally.loadOf[seat] - load);
    }
    let wanted = Math.min(spare, this.#fairLoad - tally.loadOf[this.#newcomer]);
    this.#seatSeenIn.fill(0);
    for (let pass = 0; pass < 2; pass++) {
      for (let at = 0; at < this.#order.length && wanted > 0; at++) {
        const topic = this.#order[at];
        while (wanted > 0 && tally.at(topic, this.#newcomer) < quota[topic]) {
          if (!(pass === 0 ? this.#takeDirectly(topic, load) : this.#takeBySwaps(topic, load))) {
            break;
          }
          wanted--;
        }
      }
    }
  }

  #takeDirectly(topic: number, load: number): boolean {
    const seats = this.#newcomer;
    for (let tried = 0, seat = this.dice.below(seats); tried < seats; tried++) {
      if (this.tally.loadOf[seat] > load && this.tally.at(topic, seat) > this.#least[topic]) {
        this.#give(topic, seat, 1);
        this.#giftTopics.push(topic);
        this.#givers.push(seat);
        return true;
      }
      if (++seat === seats) seat = 0;
    }
    return false;
  }

  /** Asks a member that can give no more to swap an earlier gift, which another then replaces. */
  #takeBySwaps(wanted: number, load: number): boolean {
    const search = this.#topicSeenIn[wanted] = ++this.#search;
    for (let topics = [wanted]; topics.length > 0; topics = this.#swappableGifts(topics)) {
      let topic = topics.find((each) => this.#takeDirectly(each, load));
      if (topic === undefined) continue;
      while (topic !== wanted) {
        const gift: number = this.#returnedGift[topic];
        const seat: number = this.#givers[gift];
        this.#give(topic, seat, -1);
        topic = this.#giftTopics[gift] = this.#askedFor[seat];
        this.#give(topic, seat, 1);
      }
      return true;
    }
    // These members lead nowhere, and no later gift can change that.
    for (let seat = 0; seat < this.#newcomer; seat++) {
      if (this.#seatSeenIn[seat] === search) this.#seatSeenIn[seat] = FAILED;
    }
    return false;
  }

  /** The unseen topics that were given by members that could give one of `topics` instead. */
  #swappableGifts(topics: readonly number[]): number[] {
    const search = this.#search;
    let anyAsked = false;
    for (const topic of topics) {
      for (let seat = 0; seat < this.#newcomer; seat++) {
        if (this.#seatSeenIn[seat] >= search) continue;
        if (this.tally.at(topic, seat) <= this.#least[topic]) continue;
        this.#seatSeenIn[seat] = search;
        this.#askedFor[seat] = topic;
        anyAsked = true;
      }
    }
    const found: number[] = [];
    for (let gift = 0; anyAsked && gift < this.#givers.length; gift++) {
      const topic = this.#giftTopics[gift];
      if (this.#seatSeenIn[this.#givers[gift]] !== search) continue;
      if (this.#topicSeenIn[topic] === search) continue;
      this.#topicSeenIn[topic] = search;
      this.#returnedGift[topic] = gift;
      found.push(topic);
    }
    return found;
  }

  #give(topic: number, seat: number, count: number): void {
    this.tally.add(topic, seat, -count);
    this.tally.add(topic, this.#newcomer, count);
  }
}
