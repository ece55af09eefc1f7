import { test } from 'node:test';
import fc from 'fast-check';
import { TARGETS } from './targets.js';

for (const { name, property, numRuns } of TARGETS) {
  test(`no input breaks the ${name} parser, or what is behind it`, () => fc.assert(property, { seed: 1, numRuns }));
}
