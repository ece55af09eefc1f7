import assert from 'node:assert/strict';
import { test } from 'node:test';
import { covers, isPattern } from '../../../model/destination/wildcard.js';

void test('a wildcard is a whole segment', () => {
  for (const name of ['*', '>', 'A.*.B', 'A.>']) assert.equal(isPattern(`queue://${name}`), true, name);
  for (const name of ['A', 'A*', 'A.>B', 'A.**']) assert.equal(isPattern(`queue://${name}`), false, name);
});

void test('a pattern covers the names that it matches, and narrower patterns', () => {
  const cases: [pattern: string, covered: string[], others: string[]][] = [
    ['A.B', ['A.B'], ['A', 'A.B.C', 'a.b', 'A.*']],
    ['A.*', ['A.B', 'A.*'], ['A', 'A.B.C', 'B.A', 'A.>', '*.*']],
    ['*.B', ['A.B'], ['B', 'A.C']],
    ['A.>', ['A', 'A.B', 'A.B.C', 'A.*', 'A.>'], ['AB', 'B.A', '>']],
    ['>', ['A', 'A.B', '*', '>'], []],
  ];
  for (const [pattern, covered, others] of cases) {
    const found = [...covered, ...others].filter((name) => covers(`topic://${pattern}`, `topic://${name}`));
    assert.deepEqual(found, covered, pattern);
  }
});

void test('a pattern keeps to its own kind', () => {
  assert.equal(covers('queue://>', 'topic://A'), false);
  assert.equal(covers('queue://>', 'temp-queue://A'), false);
});
