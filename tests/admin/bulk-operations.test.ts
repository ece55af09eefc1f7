// The test plays the broker here, so that it decides when long work reports, fails or is still under way.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { test, type TestContext } from 'node:test';
import type { ServedBroker } from '../../admin/host.js';
import type { BulkOperation } from '../../model/admin/administration.js';
import { RefusedError } from '../../model/errors.js';
import { settingsFor } from '../support/threaded-broker.js';
import { destinationPath, openAdminServer } from './support.js';

const SO_FAR = { examined: 2, changed: 1, skipped: 0 };

async function beginPurge(t: TestContext, accept: string) {
  const { admin } = await openAdminServer(t, settingsFor());
  const calls = new EventEmitter();
  const purge = (_: string, bulkOperation: BulkOperation) =>
    new Promise((_resolve, fail) => calls.emit('purge', bulkOperation, fail));
  admin.serve({ isServing: true, administration: { purge } } as unknown as ServedBroker);
  const asking = request(admin.url + destinationPath('q', '/purge'), { method: 'POST', headers: { accept } }).end();
  const [bulkOperation, fail] = await once(calls, 'purge');
  return { asking, bulkOperation, fail };
}

test('progress is told as it is made, and a later failure is the last line', async (t) => {
  const { asking, bulkOperation, fail } = await beginPurge(t, 'application/x-ndjson');
  bulkOperation.onProgress(SO_FAR);
  const response: IncomingMessage = (await once(asking, 'response'))[0];
  const lines = [];
  for await (const line of createInterface(response)) {
    lines.push(JSON.parse(line));
    fail(new RefusedError('store-failed', 'The disk is full'));
  }
  assert.deepEqual(lines, [{ progress: SO_FAR }, { error: { code: 'store-failed', message: 'The disk is full' } }]);
});

for (const accept of ['application/json', 'application/x-ndjson']) {
  test(`the work is stopped when a caller that takes ${accept} goes away`, async (t) => {
    const { asking, bulkOperation } = await beginPurge(t, accept);
    bulkOperation.onProgress?.(SO_FAR);
    await new Promise(setImmediate);
    assert.equal(bulkOperation.signal.aborted, false);
    asking.on('error', () => {}).destroy();
    await once(bulkOperation.signal, 'abort');
  });
}
