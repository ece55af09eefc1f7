import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { temporaryFolder, WatchedProcess } from '../../support/broker-process.js';

test('neither a stop nor a start that fails leaves a handle open', { timeout: 30_000 }, async (t) => {
  const file = join(import.meta.dirname, 'embedding-program.js');
  const program = new WatchedProcess(t, [process.execPath, file, temporaryFolder(t)]);
  await program.waitForLine('done');
  assert.deepEqual(await program.exited, { code: 0, signal: null });
  assert.equal(program.stderr, '');
});
