import type { Destination } from '../../model/destination/destination.js';
import type { BacklogReport, TopicReport } from '../system/reports.js';
import { addCumulative, addReport, addDestinationCounters, emptyRow, type StatsRow } from './stats-row.js';
import { emptyCounters, type DestinationCounters } from './destination-counters.js';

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
