import type { Destination } from '../../model/destination.js';
import type { BacklogReport, TopicReport } from '../system/reports.js';
import { addCounters, addReport, addTally, emptyRow, type Row } from './rows.js';

/** What one shard has seen of one destination. The whole broker's figures are sums of these. */
export interface Tally {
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

export function emptyTally(destination: Destination | null): Tally {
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

export function noteDispatch(tally: Tally, wait: number): void {
  tally.dispatched++;
  tally.totalWait += wait;
  if (wait < tally.shortestWait) tally.shortestWait = wait;
  if (wait > tally.longestWait) tally.longestWait = wait;
}

export function endUse(tally: Tally, now: number): void {
  tally.users--;
  tally.lastUsedAt = now;
}

/** One shard's tallies. */
export class Tallies {
  /** Dead letters that the `discardingDLQBrokerPlugin` has dropped. */
  discardedLetters = 0;
  /** What deleted destinations had counted, so that the broker's totals never fall. */
  readonly departed: Row = emptyRow();
  /** Destinations that may be at work already, though this shard has yet to get their routes. */
  readonly coming = new Set<Destination>();
  private readonly tallies = new Map<Destination, Tally>();
  private readonly stray = emptyTally(null);

  constructor(private readonly routes: ReadonlyMap<Destination, unknown>) {}

  of(destination: Destination): Tally {
    let tally = this.tallies.get(destination);
    if (tally) return tally;
    if (!this.routes.has(destination) && !this.coming.has(destination)) return this.stray;
    tally = emptyTally(destination);
    this.tallies.set(destination, tally);
    return tally;
  }

  /** `endUse` has to follow. */
  beginUse(destination: Destination): Tally {
    const tally = this.of(destination);
    tally.users++;
    return tally;
  }

  find(destination: Destination): Tally | undefined {
    return this.tallies.get(destination);
  }

  /** For a destination that is going. */
  keepCountsOf(report: BacklogReport | TopicReport): void {
    addCounters(this.departed, addReport(emptyRow(), report));
  }

  all(): Iterable<Tally> {
    return this.tallies.values();
  }

  remove(destination: Destination): void {
    const tally = this.tallies.get(destination);
    if (tally) addCounters(this.departed, addTally(emptyRow(), tally));
    this.tallies.delete(destination);
  }
}
