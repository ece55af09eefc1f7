import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { isMarked, MAX_RUNS, NO_MARK, withMarked } from '../../storage/mark.js';
import { sequence } from './helpers.js';

test('a mark has just the numbers that it was given, in as few runs as can be', () => {
  const batches = fc.array(fc.array(fc.nat(40)), { size: 'medium' });
  const check = (given: number[][]) => {
    const mark = given.reduce((sofar, batch) => withMarked(sofar, batch), NO_MARK);
    const all = new Set(given.flat());
    for (const number of sequence(-1, 43)) assert.equal(isMarked(mark, number), all.has(number));
    assert.equal(mark.length / 2, [...all].filter((number) => !all.has(number - 1)).length);
  };
  fc.assert(fc.property(batches, check), { seed: 7 });
});

test('past its limit a mark closes its oldest gaps, and forgets no number', () => {
  const evens = sequence(1, 100).map((number) => 2 * number);
  const mark = withMarked(NO_MARK, evens);
  assert.equal(mark.length, 2 * MAX_RUNS);
  assert.ok(evens.every((number) => isMarked(mark, number)));
  assert.deepEqual([isMarked(mark, 3), isMarked(mark, 75), isMarked(mark, 199)], [true, false, false]);
});
