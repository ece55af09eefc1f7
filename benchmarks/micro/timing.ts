// Timing for the microbenchmarks, which run in this process.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { counted, medianOf, type Result } from '../support/benchmark.js';
import type { Trial } from '../support/trial.js';

const SLICE_MS = 200;
const SLICES = 5;
const WARM_UP_SLICES = 2;

/** The repetitions in a batch: enough that the cost of reading the clock is negligible. */
export const BATCH = 1000;

/** Runs `BATCH` times and returns the number of correct results, which also keeps V8 from optimising the work away. */
export type Batch = () => number;

export function repeated(work: () => boolean): Batch {
  return () => {
    let right = 0;
    for (let done = 0; done < BATCH; done++) if (work()) right++;
    return right;
  };
}

/** Returns the nanoseconds that each operation takes, as the median of several time slices. */
export async function timeEach(trial: Trial, name: string, batches: Readonly<Record<string, Batch>>): Promise<Result> {
  const costs = new Map<string, { nanoseconds: number }>();
  for (const [label, batch] of Object.entries(batches)) {
    const slices: number[] = [];
    while (slices.length < WARM_UP_SLICES + SLICES) {
      const start = performance.now();
      let count = 0;
      do {
        if (batch() !== BATCH) throw new Error(`"${label}" gave a wrong result`);
        count += BATCH;
      } while (performance.now() - start < trial.scaled(SLICE_MS));
      slices.push(((performance.now() - start) * 1e6) / count);
      // Yield, so that Ctrl-C is handled.
      await nextTurn();
    }
    costs.set(label, { nanoseconds: medianOf(slices.slice(WARM_UP_SLICES)) });
  }
  return {
    rows: Array.from(costs, ([work, { nanoseconds }]) => ({
      work,
      each: `${counted(nanoseconds)} ns`,
      'a second': counted(1e9 / nanoseconds),
    })),
    goals: [],
    charts: [{ name, title: `The ${name} alone: nanoseconds for each message (less is better)`, groups: costs }],
  };
}
