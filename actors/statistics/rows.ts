import { isQueue } from '../../model/destination.js';
import { DROP_REASONS } from '../../model/views.js';
import type { BacklogReport, TopicReport } from '../system/reports.js';
import type { Tally } from './tallies.js';

// A row has the figures of one destination, or of all. Each shard fills in what it has seen, and the rows are merged.

const COUNTERS = ['enqueued', 'enqueuedBytes', 'dispatched', 'dequeued', 'totalWait', ...DROP_REASONS] as const;
const GAUGES = [
  'depth',
  'waiting',
  'inFlight',
  'spilled',
  'consumers',
  'producers',
  'blockedProducers',
  'durableSubscriptions',
  'memoryBytes',
  'queues',
  'topics',
] as const;
const MINIMA = ['oldestAt', 'shortestWait', 'memoryLimit'] as const;
const COLUMNS = [...COUNTERS, ...GAUGES, ...MINIMA, 'longestWait'] as const;

export type Row = Record<(typeof COLUMNS)[number], number>;

// Its keys are the columns, which the compiler cannot see.
const EMPTY = Object.fromEntries(COLUMNS.map((column) => [column, 0])) as Row;
for (const column of MINIMA) EMPTY[column] = Infinity;

export function emptyRow(): Row {
  return { ...EMPTY };
}

export function addReport(row: Row, report: BacklogReport | TopicReport): Row {
  row.consumers += report.consumers;
  if (report.kind === 'topic') {
    row.topics++;
    row.durableSubscriptions += report.durableSubscriptions;
  } else {
    row.depth += report.waiting + report.inFlight;
    row.waiting += report.waiting;
    row.spilled += report.spilled;
    row.oldestAt = Math.min(row.oldestAt, report.oldestAt);
    // A holding's other figures are part of its topic's.
    if (report.subscription !== null) return row;
    row.queues++;
    row.inFlight += report.inFlight;
    row.dequeued += report.dequeued;
  }
  row.enqueued += report.enqueued;
  row.abandoned += report.dropped.abandoned;
  row.resent += report.dropped.resent;
  row.purged += report.dropped.purged;
  row.blockedProducers += report.blocked.length;
  row.memoryBytes += report.memoryBytes;
  row.memoryLimit = report.memoryLimit ?? Infinity;
  return row;
}

export function addTally(row: Row, tally: Tally): Row {
  row.enqueuedBytes += tally.enqueuedBytes;
  row.dispatched += tally.dispatched;
  row.totalWait += tally.totalWait;
  row.shortestWait = Math.min(row.shortestWait, tally.shortestWait);
  row.longestWait = Math.max(row.longestWait, tally.longestWait);
  row.producers += tally.producers;
  row.expired += tally.expired;
  row.poisoned += tally.poisoned;
  row.evicted += tally.evicted;
  row.offline += tally.offline;
  if (tally.destination !== null && !isQueue(tally.destination)) {
    row.inFlight += tally.inFlight;
    row.dequeued += tally.acknowledged;
  }
  return row;
}

export function addCounters(row: Row, other: Row): void {
  for (const column of COUNTERS) row[column] += other[column];
}

export function mergeRows(row: Row, other: Row): Row {
  addCounters(row, other);
  for (const column of GAUGES) row[column] += other[column];
  for (const column of MINIMA) row[column] = Math.min(row[column], other[column]);
  row.longestWait = Math.max(row.longestWait, other.longestWait);
  return row;
}

/** Rows cross threads as bare numbers, since there may be a hundred thousand. */
export function cellsOf(row: Row): number[] {
  return Object.values(row);
}

export function rowOf(cells: readonly number[]): Row {
  const row = emptyRow();
  for (const [index, column] of COLUMNS.entries()) row[column] = cells[index] ?? 0;
  return row;
}
