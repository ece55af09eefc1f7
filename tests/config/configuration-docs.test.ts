import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { configurationPage, PAGE_FILE } from '../../scripts/configuration-page.js';
import { parse } from './support.js';

const page = readFileSync(PAGE_FILE, 'utf8').replaceAll('\r\n', '\n');

test('docs/reference/configuration.md is up to date', async () => {
  assert.ok(page === (await configurationPage()), 'It is stale: run `npm run docs`');
});

test('its examples load without a warning', () => {
  const examples = Array.from(page.matchAll(/```xml\n([^`]+)```/g), ([, xml = '']) => xml);
  assert.notDeepEqual(examples, []);
  for (const xml of examples) assert.deepEqual(parse(xml).warnings, []);
});
