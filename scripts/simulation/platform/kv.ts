import type { KeyValueStore } from "../../../apps/edge/bindings.ts";
import { LONGEST_DELAY_MS, violate, type World } from "../world.ts";

/** Cloudflare's data centres, as many as it takes for them to disagree. */
export const LOCATIONS = 3;

interface Version {
  value: string;
  /** When each location can first see it. */
  visibleAt: number[];
}

/** Workers KV at its worst: it lags, caches misses, fails, and takes a write a second for a key. */
export class Kv {
  readonly #world: World;
  readonly #versions = new Map<string, Version[]>();
  readonly #lastWriteAt = new Map<string, number>();

  constructor(world: World) {
    this.#world = world;
  }

  latest(key: string): string | undefined {
    return this.#versions.get(key)?.at(-1)?.value;
  }

  lastWriteAt(key: string): number {
    return this.#lastWriteAt.get(key) ?? -Infinity;
  }

  /** The binding that Workers in one location read through. */
  bindingAt(location: number): KeyValueStore {
    const { clock, random, faults } = this.#world;
    const cache = new Map<string, { value: string | null; until: number }>();
    return {
      get: async (key, { cacheTtl }) => {
        await clock.sleep(random.between(1, faults.strikes("KV read slow") ? 5000 : 10));
        if (faults.strikes("KV read failed")) throw new Error("KV GET failed: 500");
        const cached = cache.get(key);
        if (cached && clock.now < cached.until) {
          if (cached.value === null && this.latest(key)) faults.count("KV served a cached miss");
          return cached.value;
        }
        const versions = this.#versions.get(key) ?? [];
        const value = versions.findLast(({ visibleAt }) => visibleAt[location] <= clock.now)?.value;
        cache.set(key, { value: value ?? null, until: clock.now + cacheTtl * 1000 });
        return value ?? null;
      },
      put: (key) => Promise.resolve(violate(this.#world, "the Worker wrote to KV", key)),
    };
  }

  async put(key: string, value: string): Promise<void> {
    const { clock, random, faults } = this.#world;
    if (clock.now - this.lastWriteAt(key) < 1000) {
      violate(this.#world, "a KV key was written twice in a second", key);
    }
    this.#lastWriteAt.set(key, clock.now);
    await clock.sleep(random.between(5, 500));
    if (faults.strikes("KV write answered 429")) throw new Error("KV PUT failed: 429");
    if (faults.strikes("KV write failed")) throw new Error("KV PUT failed: 500");

    const visibleAt = Array.from(
      { length: LOCATIONS },
      () =>
        clock.now +
        (faults.strikes("KV lagged a minute or more")
          ? random.between(60_000, LONGEST_DELAY_MS)
          : random.between(0, 5000)),
    );
    this.#versions.set(key, [...this.#versions.get(key) ?? [], { value, visibleAt }]);
    if (faults.strikes("KV write landed but threw")) throw new Error("KV PUT timed out");
  }
}
