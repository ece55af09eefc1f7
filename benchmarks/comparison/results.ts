// Builds the table, goals and charts from the runs. Each figure is the median of a broker's rounds.
import { counted, inMb, inMicroseconds, medianOf, type Goal, type Result } from '../support/benchmark.js';
import type { PeerName } from './peers.js';
import type { ScenarioResult, Scenario } from './scenarios.js';

const MAX_IDLE_SHARE = 0.01;

export interface PeerRun {
  readonly peer: PeerName;
  readonly startMs: number;
  readonly idleShare: number;
  /** Measured at the end of the run. */
  readonly anonymousBytes: number;
  readonly figures: readonly ScenarioResult[];
}

type Reading = (run: PeerRun) => number | undefined;
/** Brokers that gave no figure are left out. */
type Medians = Partial<Record<PeerName, number>>;

export function resultOf(runs: readonly PeerRun[], scenarios: readonly Scenario[]): Result {
  const peers = [...new Set(runs.map(({ peer }) => peer))];
  const rows: Record<string, string>[] = [];
  const goals: Goal[] = [];

  /** Adds a row, and a goal if Millrace is to be `times` better than ActiveMQ. */
  function compare(
    figure: string,
    reading: Reading,
    show: (value: number) => string,
    better: 'more' | 'less',
    times?: number,
  ): Medians {
    const medians: Medians = {};
    for (const peer of peers) {
      const values = runs.flatMap((run) => (run.peer === peer ? (reading(run) ?? []) : []));
      if (values.length > 0) medians[peer] = medianOf(values);
    }
    if (Object.keys(medians).length === 0) return medians;
    const cells = peers.map((peer) => [peer, medians[peer] === undefined ? '' : show(medians[peer])] as const);
    rows.push({ figure, ...Object.fromEntries(cells) });
    const { millrace, activemq } = medians;
    if (times !== undefined && millrace !== undefined && activemq !== undefined) {
      const ratio = better === 'more' ? millrace / activemq : activemq / millrace;
      const goal = `${figure}: ${times === 1 ? 'no worse' : `${times} times ${better}`} than ActiveMQ`;
      goals.push({ goal, measured: `${ratio.toFixed(2)} times ${better}`, met: ratio >= times });
    }
    return medians;
  }

  const rates = new Map<string, Medians>();
  const costs = new Map<string, Medians>();
  for (const { name, rateGoal, cpuGoal } of scenarios) {
    const of =
      (field: Exclude<keyof ScenarioResult, 'name'>): Reading =>
      (run) =>
        run.figures.find((figures) => figures.name === name && (field === 'rate' || figures.rate > 0))?.[field];
    rates.set(name, compare(`${name}, a second`, of('rate'), counted, 'more', rateGoal));
    costs.set(name, compare(`${name}, CPU for each`, of('cpuUs'), inMicroseconds, 'less', cpuGoal));
    compare(`${name}, p50`, of('p50Us'), inMicroseconds, 'less', 1);
    compare(`${name}, p99`, of('p99Us'), inMicroseconds, 'less', 1);
  }
  compare(
    'time until it listens',
    (run) => run.startMs,
    (time) => `${counted(time)} ms`,
    'less',
    3,
  );
  compare('anonymous memory at the end', (run) => run.anonymousBytes, inMb, 'less', 2);
  const { millrace: idle } = compare('share of a core when idle', (run) => run.idleShare, inPercent, 'less');
  if (idle !== undefined) {
    goals.push({
      goal: `under ${inPercent(MAX_IDLE_SHARE)} of a core when idle`,
      measured: inPercent(idle),
      met: idle < MAX_IDLE_SHARE,
    });
  }

  const charts = ['jms', 'thin'].flatMap((family) => {
    const load = family === 'jms' ? "ActiveMQ's Java client" : 'Ready-made frames';
    const among = (all: Map<string, Medians>): Map<string, Medians> =>
      new Map([...all].filter(([name]) => name.startsWith(family)));
    return [
      { name: `${family}-rates`, title: `${load}: messages a second`, groups: among(rates) },
      {
        name: `${family}-cpu`,
        title: `${load}: the broker's CPU microseconds for each message (less is better)`,
        groups: among(costs),
      },
    ];
  });
  return { rows, goals, charts: charts.filter(({ groups }) => groups.size > 0) };
}

function inPercent(share: number): string {
  return `${(share * 100).toFixed(1)}%`;
}
