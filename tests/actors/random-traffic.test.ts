import { test } from 'node:test';
import { runTraffic } from './random-traffic/run.js';

// For a longer search, or to repeat one run: MILLRACE_SEEDS=1000-5000
const [first = 1, last = first] = (process.env['MILLRACE_SEEDS'] ?? '1-100').split('-').map(Number);

void test('random traffic with crashes loses nothing, repeats nothing, and keeps its order', async () => {
  for (let seed = first; seed <= last; seed++) {
    await runTraffic(seed).catch((cause: unknown) => {
      throw new Error(`seed ${seed} failed`, { cause });
    });
  }
});
