import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../package/root.js';
import { CONNECTOR, parse } from './support.js';

test('the examples in docs/reference/routing.md load with no warning', () => {
  const examples = [
    ...readFileSync(join(ROOT, 'docs', 'reference', 'routing.md'), 'utf8').matchAll(/```xml\n(.*?)```/gs),
  ];
  assert.ok(examples.length > 0);
  for (const [, xml = ''] of examples) assert.deepEqual(parse(xml.replace('</broker>', `${CONNECTOR}$&`)).warnings, []);
});
