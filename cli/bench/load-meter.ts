import { createHistogram, type RecordableHistogram } from 'node:perf_hooks';

/** The steps of a message, in order. */
export const STEPS = ['sent', 'confirmed', 'received'] as const;
export type Step = (typeof STEPS)[number];

export interface StepCounters {
  total: number;
  /** The part of the total that fell within the measured time. */
  measured: number;
  /** Microseconds from when a message was due, in Node's HdrHistogram. */
  readonly latency: RecordableHistogram;
}

/** The counters of one load thread. */
export interface LoadCounters extends Readonly<Record<Step, StepCounters>> {
  /** How many arrivals the sends so far should lead to. */
  expected: number;
  duplicated: number;
  reordered: number;
  damaged: number;
  /** Messages that this run did not send. */
  foreign: number;
  /** Messages that a fixed rate or count required, but that the window had no room for before the run ended. */
  unsent: number;
  measuredMs: number;
  hasStalled: boolean;
  /** The share of the time in which the thread was at work. */
  busy: number;
}

/** Counts for one thread. Its times are milliseconds since `start`. */
export class LoadMeter {
  readonly counters: LoadCounters = {
    sent: newStep(),
    confirmed: newStep(),
    received: newStep(),
    expected: 0,
    duplicated: 0,
    reordered: 0,
    damaged: 0,
    foreign: 0,
    unsent: 0,
    measuredMs: 0,
    hasStalled: false,
    busy: 0,
  };
  lastProgress = 0;
  private origin = performance.now();

  constructor(
    readonly from: number,
    public until: number,
  ) {}

  start(): void {
    this.origin = performance.now();
    this.lastProgress = 0;
  }

  now(): number {
    return performance.now() - this.origin;
  }

  count(step: StepCounters, messages: number, now: number): void {
    step.total += messages;
    if (now >= this.from && now < this.until) step.measured += messages;
    this.lastProgress = now;
  }

  /** Records a latency. The due time decides whether it counts, so a message that arrives after the end still does. */
  time(step: StepCounters, due: number, now: number): void {
    if (due >= this.from) step.latency.record(Math.max(1, Math.round((now - due) * 1000)));
  }
}

function newStep(): StepCounters {
  return { total: 0, measured: 0, latency: createHistogram() };
}
