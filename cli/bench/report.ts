import { createHistogram } from 'node:perf_hooks';
import type { Step, LoadCounters } from './load-meter.js';
import type { Load } from './load.js';

export const PERCENTILES = { p50: 50, p90: 90, p99: 99, p999: 99.9, p9999: 99.99, max: 100 } as const;

export type Latency = Readonly<Record<keyof typeof PERCENTILES | 'count' | 'mean', number>>;

export interface StepReport {
  readonly total: number;
  readonly perSecond: number;
  readonly latencyMicroseconds: Latency | null;
}

export const FAULTS = ['lost', 'duplicated', 'reordered', 'damaged', 'unsent'] as const;

/** The report that `--json` prints. */
export interface BenchReport extends Readonly<Record<Step, StepReport> & Record<(typeof FAULTS)[number], number>> {
  readonly ok: boolean;
  readonly load: Load;
  readonly seconds: number;
  readonly foreign: number;
  readonly stalled: boolean;
  /** The utilization of the busiest load thread, from 0 to 1. */
  readonly generatorBusy: number;
}

export function reportOf(load: Load, threads: readonly LoadCounters[]): BenchReport {
  const sum = (part: (counters: LoadCounters) => number): number =>
    threads.reduce((total, counters) => total + part(counters), 0);
  const max = (part: (counters: LoadCounters) => number): number => Math.max(...threads.map(part));
  const seconds = max(({ measuredMs }) => measuredMs) / 1000;
  const stepOf = (step: Step): StepReport => ({
    total: sum((counters) => counters[step].total),
    perSecond: seconds && Math.round(sum((counters) => counters[step].measured) / seconds),
    latencyMicroseconds: latencyOf(threads, step),
  });
  const faults = {
    lost: sum(({ expected, received }) => expected - received.total),
    duplicated: sum(({ duplicated }) => duplicated),
    reordered: sum(({ reordered }) => reordered),
    damaged: sum(({ damaged }) => damaged),
    unsent: sum(({ unsent }) => unsent),
  };
  const stalled = threads.some(({ hasStalled }) => hasStalled);
  return {
    ok: !stalled && FAULTS.every((fault) => faults[fault] === 0),
    load,
    seconds: Number(seconds.toFixed(3)),
    sent: stepOf('sent'),
    confirmed: stepOf('confirmed'),
    received: stepOf('received'),
    ...faults,
    foreign: sum(({ foreign }) => foreign),
    stalled,
    generatorBusy: Number(max(({ busy }) => busy).toFixed(2)),
  };
}

function latencyOf(threads: readonly LoadCounters[], step: Step): Latency | null {
  const all = createHistogram();
  for (const counters of threads) all.add(counters[step].latency);
  if (all.count === 0) return null;
  const percentiles = Object.entries(PERCENTILES).map(([name, percentile]) => [name, all.percentile(percentile)]);
  return { count: all.count, mean: Math.round(all.mean), ...Object.fromEntries(percentiles) } as Latency;
}
