import { type Assignor, cooperativeSticky, range, roundRobin, sticky } from "@fenceline/assignors";

/** One piece of work that a leader does. */
export interface Job {
  /** What `--only` matches. */
  name: string;
  assignor: Assignor;
  /** Whether it runs from JoinGroup bytes to SyncGroup bytes, rather than on decoded members. */
  encoded: boolean;
  /** Whether members come with claims. Only then may partitions be withheld. */
  rebalance: boolean;
}

/** Each strategy on decoded members, then from bytes to bytes. */
export const JOBS: readonly Job[] = [range, roundRobin, sticky, cooperativeSticky].flatMap(
  (assignor) => {
    const rebalance = assignor === cooperativeSticky;
    const name = rebalance ? "cooperative" : assignor.name;
    return [
      { name, assignor, rebalance, encoded: false },
      { name: `encoded-${name}`, assignor, rebalance, encoded: true },
    ];
  },
);
