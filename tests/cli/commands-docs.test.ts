import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { COMMANDS_FILE, commandsPage } from '../../scripts/commands-page.js';

test('docs/reference/commands.md is up to date', async () => {
  const page = readFileSync(COMMANDS_FILE, 'utf8').replaceAll('\r\n', '\n');
  assert.ok(page === (await commandsPage()), 'It is stale: run `npm run docs`');
});
