import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Company } from '../../workers/company.js';

test('a client that is alone never waits for company', () => {
  const company = new Company();
  for (let commit = 0; commit < 5; commit++) {
    assert.ok(company.isComplete(1));
    company.committed(1, 0, 1);
  }
});

test('a commit waits for all who were going round, and only once for those who have gone', () => {
  const company = new Company();
  company.committed(3, 5, 1);
  company.committed(0, 0, 1);
  assert.deepEqual(
    [0, 7, 8].map((awaited) => company.isComplete(awaited)),
    [true, false, true],
  );
  company.committed(2, 0, 1);
  assert.ok(company.isComplete(2));
});

test('its patience follows the length of commits, up to a bound', () => {
  const after = (milliseconds: number) => {
    const company = new Company();
    for (let commit = 0; commit < 200; commit++) company.committed(2, 0, milliseconds);
    return Number(company.patienceMs.toFixed(3));
  };
  assert.deepEqual([after(0.1), after(50)], [0.4, 2]);
});
