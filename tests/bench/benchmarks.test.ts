import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SaxesParser } from 'saxes';
import { resultOf } from '../../benchmarks/comparison/results.js';
import { ROOT } from '../package/root.js';
import { temporaryFolder, WatchedProcess } from '../support/broker-process.js';

test('the benchmarks that use inner parts still run, and draw', { skip: process.platform !== 'linux' }, async (t) => {
  const folder = temporaryFolder(t);
  const names = ['codecs', 'ring', 'selectors', 'store'];
  const main = join(ROOT, 'dist', 'benchmarks', 'main.js');
  const run = new WatchedProcess(t, [process.execPath, main, ...names, '--scale', '0.002', '--charts', folder]);
  assert.equal((await run.exited).code, 0, run.stderr);
  assert.deepEqual(
    readdirSync(folder).sort(),
    names.map((name) => `${name}.svg`),
  );
  for (const file of readdirSync(folder)) {
    const svg = readFileSync(join(folder, file), 'utf8');
    new SaxesParser().write(svg).close();
    assert.doesNotMatch(svg, /NaN|Infinity|undefined/, file);
  }
});

test('the comparison judges the medians, each in its own direction', () => {
  const runOf = (peer: 'activemq' | 'millrace', rate: number, cpuUs: number) => ({
    peer,
    startMs: 1,
    idleShare: 0,
    anonymousBytes: 1,
    figures: [{ name: 'thin-a', rate, cpuUs }],
  });
  const runs = [
    runOf('activemq', 100, 9),
    runOf('millrace', 1, 3),
    runOf('millrace', 9000, 1),
    runOf('millrace', 400, 4),
  ];
  const { goals } = resultOf(runs, [{ name: 'thin-a', rateGoal: 4, cpuGoal: 4 }]);
  assert.deepEqual(
    goals.slice(0, 2).map(({ measured, met }) => [measured, met]),
    [
      ['4.00 times more', true],
      ['3.00 times less', false],
    ],
  );
});
