import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../package/root.js';
import { BUGS } from './bugs.js';
import { Coverage } from './coverage.js';
import { simulate } from './run.js';

const SEEDS = 600;

test('random clients and faults break no promise, and reach every feature', async () => {
  const coverage = new Coverage();
  for (let seed = 1; seed <= SEEDS; seed++) {
    await simulate(seed, coverage).catch((cause: unknown) => {
      throw new Error(`Seed ${seed} fails. Replay it with: npm run simulate -- --seed ${seed}`, { cause });
    });
  }
  assert.deepEqual(coverage.unreached, []);
});

test('a seed gives the same events each time, and the same whether or not they are printed', async () => {
  const run = async (seed: number, isTraced: boolean) => {
    const [coverage, events] = [new Coverage(), [] as string[]];
    await simulate(seed, coverage, isTraced ? (event) => events.push(event) : undefined);
    return { counts: String(coverage), events };
  };
  for (let seed = 1; seed <= 8; seed++) {
    const first = await run(seed, true);
    assert.ok(first.events.length > 50);
    assert.deepEqual(await run(seed, true), first);
    assert.equal((await run(seed, false)).counts, first.counts);
  }
});

test('each bug for planting still fits the build', () => {
  const misfits = BUGS.filter(({ file, sound }) => !readFileSync(join(ROOT, 'dist', file), 'utf8').includes(sound));
  assert.deepEqual(misfits, []);
});
