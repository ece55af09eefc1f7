import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { isJson, layOutJson } from '../../admin/console/json-layout.js';

const shown = (json: string) =>
  layOutJson(json)
    .map(({ text }) => text)
    .join('');

test('JSON is laid out as JSON.stringify does it, however it was spaced', () => {
  fc.assert(
    fc.property(
      fc.jsonValue({ maxDepth: 5, stringUnit: 'binary' }),
      fc.constantFrom('', '\t', ' \r\n'),
      (value, space) => {
        assert.equal(shown(JSON.stringify(value, null, space)), JSON.stringify(value, null, 2));
      },
    ),
    { seed: 7 },
  );
});

test('long numbers, the order of keys and repeated keys stay as they were sent', () => {
  const expected = '{\n  "2": 12345678901234567891,\n  "1": 1.10,\n  "1": []\n}';
  assert.equal(shown('{"2":12345678901234567891,"1":1.10,"1":[ ]}'), expected);
});

test('the start of a long body is laid out too', () => {
  assert.ok(isJson('[{"note":"cut he', true));
  assert.equal(shown('[{"note":"cut he'), '[\n  {\n    "note": "cut he');
});

test('text that only starts like JSON is text', () => {
  assert.ok(!isJson('{"note":"cut he', false));
  assert.ok(!isJson('[INFO] started', true));
  assert.ok(!isJson('42', false));
});

test('deep nesting takes room in proportion to its length', () => {
  assert.ok(shown('['.repeat(20_000)).length < 20_000 * 100);
});
