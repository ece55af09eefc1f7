import type { Destination } from '../../model/destination/destination.js';

/** What one shard has seen of one destination. The whole broker's figures are sums of these. */
export interface DestinationCounters {
  /** Null for what belongs to no destination that is known here. */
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
  /** From arrival to dispatch, in milliseconds: in all, and the extremes. */
  totalWait: number;
  shortestWait: number;
  longestWait: number;
  producers: number;
  /** Producers, consumers and sends that count on the destination being there, and when the last one ended. */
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
