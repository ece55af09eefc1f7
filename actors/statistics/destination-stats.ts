import type { Destination } from '../../model/destination/destination.js';
import type { ShardStats } from '../shard-agent-mail.js';
import type { BacklogReport, TopicReport } from '../system/reports.js';
import type { DestinationCounters } from './destination-counters.js';

/** One destination's report, with its counters from every shard. */
export interface DestinationStats {
  readonly report: BacklogReport | TopicReport;
  readonly shardCounters: readonly DestinationCounters[];
}

export interface MessageCounts {
  readonly size: number;
  readonly enqueueCount: number;
  readonly dequeueCount: number;
  readonly dispatchCount: number;
  readonly inflightCount: number;
  readonly expiredCount: number;
  readonly consumerCount: number;
  readonly producerCount: number;
  readonly messagesCached: number;
  readonly averageMessageSize: number;
}

export interface EnqueueTimes {
  readonly averageEnqueueTime: number;
  readonly minEnqueueTime: number;
  readonly maxEnqueueTime: number;
}

/** Returns the statistics sorted by destination name. */
export function mergeShardStats(shardStats: readonly ShardStats[]): DestinationStats[] {
  const shardCounters = new Map<Destination | null, DestinationCounters[]>();
  for (const counters of shardStats.flatMap((stats) => stats.shardCounters)) {
    shardCounters.set(counters.destination, [...(shardCounters.get(counters.destination) ?? []), counters]);
  }
  return shardStats
    .flatMap((stats) => stats.reports)
    .filter((report) => report.kind === 'backlog' || report.kind === 'topic')
    .toSorted((a, b) => (a.destination < b.destination ? -1 : 1))
    .map((report) => ({ report, shardCounters: shardCounters.get(report.destination) ?? [] }));
}

/** Adds up the figures that the statistics plugin reports, for one destination or many. */
export class StatsTotals {
  private readonly counts = {
    size: 0,
    enqueueCount: 0,
    dequeueCount: 0,
    dispatchCount: 0,
    inflightCount: 0,
    expiredCount: 0,
    consumerCount: 0,
    producerCount: 0,
    messagesCached: 0,
  };
  private enqueuedBytes = 0;
  private totalWait = 0;
  private shortestWait = Infinity;
  private longestWait = 0;

  get traffic(): MessageCounts {
    const { enqueueCount } = this.counts;
    return { ...this.counts, averageMessageSize: enqueueCount === 0 ? 0 : this.enqueuedBytes / enqueueCount };
  }

  get waits(): EnqueueTimes {
    const { dispatchCount } = this.counts;
    if (dispatchCount === 0) return { averageEnqueueTime: 0, minEnqueueTime: 0, maxEnqueueTime: 0 };
    return {
      averageEnqueueTime: this.totalWait / dispatchCount,
      minEnqueueTime: this.shortestWait,
      maxEnqueueTime: this.longestWait,
    };
  }

  /** A topic has no size of its own, and counts a dispatch for each subscriber. */
  add({ report, shardCounters }: DestinationStats): this {
    const { counts } = this;
    counts.enqueueCount += report.enqueued;
    counts.consumerCount += report.consumers;
    if (report.kind === 'topic') {
      counts.consumerCount += report.durableSubscriptions;
      counts.dequeueCount += sum(shardCounters, 'acknowledged');
      counts.inflightCount += sum(shardCounters, 'inFlight');
    } else {
      counts.size += report.waiting + report.inFlight;
      counts.dequeueCount += report.dequeued;
      counts.inflightCount += report.inFlight;
      counts.messagesCached += report.cached;
    }
    for (const counters of shardCounters) {
      counts.dispatchCount += counters.dispatched;
      counts.expiredCount += counters.expired;
      counts.producerCount += counters.producers;
      this.enqueuedBytes += counters.enqueuedBytes;
      this.totalWait += counters.totalWait;
      this.shortestWait = Math.min(this.shortestWait, counters.shortestWait);
      this.longestWait = Math.max(this.longestWait, counters.longestWait);
    }
    return this;
  }
}

function sum<Key extends string>(items: readonly Readonly<Record<Key, number>>[], key: Key): number {
  return items.reduce((total, item) => total + item[key], 0);
}
