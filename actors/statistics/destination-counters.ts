import type { Destination } from '../../model/destination/destination.js';

/** One shard's counters for one destination. The broker's figures are the sums over all shards. */
export interface DestinationCounters {
  /** Null for counts that belong to no destination known on this shard. */
  readonly destination: Destination | null;
  enqueuedBytes: number;
  expired: number;
  poisoned: number;
  evicted: number;
  offline: number;
  damaged: number;
  dispatched: number;
  acknowledged: number;
  inFlight: number;
  /** The total, shortest and longest time from arrival to dispatch, in milliseconds. */
  totalWait: number;
  shortestWait: number;
  longestWait: number;
  producers: number;
  /** How many producers, consumers and sends are using the destination, and when a use last ended. */
  users: number;
  lastUsedAt: number;
}

export function emptyCounters(destination: Destination | null): DestinationCounters {
  return {
    destination,
    enqueuedBytes: 0,
    expired: 0,
    poisoned: 0,
    evicted: 0,
    offline: 0,
    damaged: 0,
    dispatched: 0,
    acknowledged: 0,
    inFlight: 0,
    totalWait: 0,
    shortestWait: Infinity,
    longestWait: 0,
    producers: 0,
    users: 0,
    lastUsedAt: 0,
  };
}

export function noteDispatch(counters: DestinationCounters, wait: number): void {
  counters.dispatched++;
  counters.totalWait += wait;
  if (wait < counters.shortestWait) counters.shortestWait = wait;
  if (wait > counters.longestWait) counters.longestWait = wait;
}

export function endUse(counters: DestinationCounters, now: number): void {
  counters.users--;
  counters.lastUsedAt = now;
}
