import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Benchmark } from './support/benchmark.js';
import type { Timings } from './support/test-broker-run.js';

const PROGRAM = join(import.meta.dirname, 'support', 'test-broker-run.js');
const PROCESSES = 21;
const MAX_START_MS = 20;

const STEPS: Readonly<Record<keyof Timings, string>> = {
  load: 'import millrace/testing',
  firstStart: 'the first start',
  laterStart: 'a later start',
  delay: 'a test of a one-hour delay',
  redeliveries: 'a test of seven redeliveries',
};

export const testBroker: Benchmark = {
  name: 'test-broker',
  about: 'How long the broker of millrace/testing takes to start, and tests on its clock to run, in fresh processes',
  async run(trial) {
    const runs: Timings[] = [];
    while (runs.length < trial.scaled(PROCESSES)) {
      const { stdout } = await promisify(execFile)(process.execPath, [PROGRAM]);
      runs.push(JSON.parse(stdout) as Timings);
    }
    const sorted = (step: keyof Timings): number[] => runs.map((run) => run[step]).sort((left, right) => left - right);
    const median = (step: keyof Timings): number => sorted(step)[Math.floor(runs.length / 2)] ?? NaN;
    return {
      rows: (Object.keys(STEPS) as (keyof Timings)[]).map((step) => ({
        step: STEPS[step],
        median: inMs(median(step)),
        slowest: inMs(Math.max(...sorted(step))),
      })),
      goals: [
        {
          goal: `the first start takes under ${MAX_START_MS} ms`,
          measured: `median ${inMs(median('firstStart'))}`,
          met: median('firstStart') < MAX_START_MS,
        },
      ],
    };
  },
};

function inMs(milliseconds: number): string {
  return `${milliseconds.toFixed(1)} ms`;
}
