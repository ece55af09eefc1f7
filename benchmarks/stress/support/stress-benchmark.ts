import type { Benchmark } from '../../support/benchmark.js';
import { goalsOf, rowOf } from './goals.js';
import { StressRun } from './stress-run.js';

export const STORES = ['lmdb', 'postgres'] as const;

export interface StressScenario {
  readonly name: string;
  readonly about: string;
  /** The default is LMDB alone. */
  readonly stores?: readonly (typeof STORES)[number][];
  /** Multiples of the event's size. The default is 1 and 10. */
  readonly sizes?: readonly number[];
  /** Starts a broker, prepares it, and calls `observe`. */
  run(run: StressRun): Promise<void>;
}

/** Runs the event on each of its stores and at each of its sizes, with a new broker each time. */
export function stressBenchmark(event: StressScenario): Benchmark {
  const { name, about, stores = ['lmdb'], sizes = [1, 10] } = event;
  return {
    name,
    about,
    async run(trial) {
      const runs: StressRun[] = [];
      for (const store of trial.options.stores ?? stores) {
        for (const size of trial.options.sizes ?? sizes) {
          const storeFlags = store === 'postgres' ? ['--store', await trial.newDatabase()] : [];
          const run = new StressRun(trial, `${size}× on ${store}`, size, storeFlags);
          await event.run(run);
          await run.stop();
          runs.push(run);
        }
      }
      return {
        rows: runs.flatMap(({ observations }) => observations.map(rowOf)),
        goals: runs.flatMap(({ observations, goals }) => [...observations.flatMap(goalsOf), ...goals]),
      };
    },
  };
}
