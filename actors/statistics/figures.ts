import type { Destination } from '../../model/destination.js';
import type { Survey } from '../system/mail.js';
import type { BacklogReport, TopicReport } from '../system/reports.js';
import type { Tally } from './tallies.js';

/** One destination, as all shards together see it. */
export interface Figures {
  readonly report: BacklogReport | TopicReport;
  readonly tallies: readonly Tally[];
}

export interface Traffic {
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

export interface Waits {
  readonly averageEnqueueTime: number;
  readonly minEnqueueTime: number;
  readonly maxEnqueueTime: number;
}

/** In the order of their names. */
export function figuresOf(surveys: readonly Survey[]): Figures[] {
  const tallies = new Map<Destination | null, Tally[]>();
  for (const tally of surveys.flatMap((survey) => survey.tallies)) {
    tallies.set(tally.destination, [...(tallies.get(tally.destination) ?? []), tally]);
  }
  return surveys
    .flatMap((survey) => survey.reports)
    .filter((report) => report.kind === 'backlog' || report.kind === 'topic')
    .toSorted((a, b) => (a.destination < b.destination ? -1 : 1))
    .map((report) => ({ report, tallies: tallies.get(report.destination) ?? [] }));
}

/** The sums over these destinations. A topic has no size of its own, and counts a dispatch for each subscriber. */
export function trafficOf(all: readonly Figures[]): Traffic {
  const reports = all.map(({ report }) => report);
  const queues = reports.filter((report) => report.kind === 'backlog');
  const topics = reports.filter((report) => report.kind === 'topic');
  const tallies = all.flatMap((figures) => figures.tallies);
  const ofTopics = all.flatMap((figures) => (figures.report.kind === 'topic' ? figures.tallies : []));
  const enqueueCount = sum(reports, 'enqueued');
  return {
    size: sum(queues, 'waiting') + sum(queues, 'inFlight'),
    enqueueCount,
    dequeueCount: sum(queues, 'dequeued') + sum(ofTopics, 'acknowledged'),
    dispatchCount: sum(tallies, 'dispatched'),
    inflightCount: sum(queues, 'inFlight') + sum(ofTopics, 'inFlight'),
    expiredCount: sum(tallies, 'expired'),
    consumerCount: sum(reports, 'consumers') + sum(topics, 'durableSubscriptions'),
    producerCount: sum(tallies, 'producers'),
    messagesCached: sum(queues, 'cached'),
    averageMessageSize: enqueueCount === 0 ? 0 : sum(tallies, 'enqueuedBytes') / enqueueCount,
  };
}

export function waitsOf(all: readonly Figures[]): Waits {
  const tallies = all.flatMap((figures) => figures.tallies).filter(({ dispatched }) => dispatched > 0);
  if (tallies.length === 0) return { averageEnqueueTime: 0, minEnqueueTime: 0, maxEnqueueTime: 0 };
  return {
    averageEnqueueTime: sum(tallies, 'totalWait') / sum(tallies, 'dispatched'),
    minEnqueueTime: tallies.reduce((least, { shortestWait }) => Math.min(least, shortestWait), Infinity),
    maxEnqueueTime: tallies.reduce((most, { longestWait }) => Math.max(most, longestWait), 0),
  };
}

function sum<Key extends string>(items: readonly Readonly<Record<Key, number>>[], key: Key): number {
  return items.reduce((total, item) => total + item[key], 0);
}
