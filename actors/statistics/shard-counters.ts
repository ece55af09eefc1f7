import type { Destination } from '../../model/destination/destination.js';
import type { BacklogReport, TopicReport } from '../system/reports.js';
import { addCumulative, addReport, addDestinationCounters, emptyRow, type StatsRow } from './stats-row.js';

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

export function noteDispatch(tally: DestinationCounters, wait: number): void {
  tally.dispatched++;
  tally.totalWait += wait;
  if (wait < tally.shortestWait) tally.shortestWait = wait;
  if (wait > tally.longestWait) tally.longestWait = wait;
}

export function endUse(tally: DestinationCounters, now: number): void {
  tally.users--;
  tally.lastUsedAt = now;
}

/** One shard's tallies. */
export class ShardCounters {
  /** Dead letters that the `discardingDLQBrokerPlugin` has dropped. */
  discardedDeadLetters = 0;
  /** What deleted destinations had counted, so that the broker's totals never fall. */
  readonly deletedTotals: StatsRow = emptyRow();
  /** Destinations that may be at work already, though this shard has yet to get their routes. */
  readonly pendingRoutes = new Set<Destination>();
  private readonly tallies = new Map<Destination, DestinationCounters>();
  private readonly stray = emptyCounters(null);

  constructor(private readonly routes: ReadonlyMap<Destination, unknown>) {}

  of(destination: Destination): DestinationCounters {
    let tally = this.tallies.get(destination);
    if (tally) return tally;
    if (!this.routes.has(destination) && !this.pendingRoutes.has(destination)) return this.stray;
    tally = emptyCounters(destination);
    this.tallies.set(destination, tally);
    return tally;
  }

  /** `endUse` has to follow. */
  beginUse(destination: Destination): DestinationCounters {
    const tally = this.of(destination);
    tally.users++;
    return tally;
  }

  find(destination: Destination): DestinationCounters | undefined {
    return this.tallies.get(destination);
  }

  /** For a destination that is going. */
  keepCountsOf(report: BacklogReport | TopicReport): void {
    addCumulative(this.deletedTotals, addReport(emptyRow(), report));
  }

  all(): Iterable<DestinationCounters> {
    return this.tallies.values();
  }

  remove(destination: Destination): void {
    const tally = this.tallies.get(destination);
    if (tally) addCumulative(this.deletedTotals, addDestinationCounters(emptyRow(), tally));
    this.tallies.delete(destination);
  }
}
