import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startBrokerProcess, temporaryFolder, writeConfiguration } from '../support/broker-process.js';
import { millrace } from './support.js';

/** No test here connects. If one did, it would find no socket in this folder of its own. */
function storeIn(folder: string) {
  return `postgres://ann:hunter2@${encodeURIComponent(folder)}/mq`;
}

test('check shows the store of MILLRACE_STORE or --store, and never its password', async (t) => {
  const folder = temporaryFolder(t);
  const file = writeConfiguration(folder);
  const [shown, unset, wrong] = await Promise.all([
    millrace(t, ['check', file, '--json'], { MILLRACE_STORE: storeIn(folder), MILLRACE_LEASE: '9000' }),
    millrace(t, ['check', file, '--json', '--lease', '9000'], { MILLRACE_STORE: '' }),
    millrace(t, ['check', file, '--store', 'postgres://ann:hunter2/x@db/mq']),
  ]);
  const { database } = JSON.parse(shown.stdout);
  assert.deepEqual([database.user, database.database, database.leaseMs], ['ann', 'mq', 9000]);
  assert.equal(JSON.parse(unset.stdout).database, null);
  assert.match(unset.stderr, /--lease .* has no effect/);
  assert.match(wrong.stderr, /^--store or MILLRACE_STORE cannot be used: it must have the form .*\n$/);
  assert.equal(wrong.code, 1);
  assert.doesNotMatch(JSON.stringify([shown, wrong]), /hunter2/);
});

test("salvage and compact point to PostgreSQL's own tools", async (t) => {
  const folder = temporaryFolder(t);
  for (const command of [['salvage', '--to', folder], ['compact']]) {
    const { code, stderr } = await millrace(t, ['store', ...command], { MILLRACE_STORE: storeIn(folder) });
    assert.match(stderr, /postgres:\/\/ann@.*PostgreSQL's own tools/);
    assert.equal(code, 1);
  }
});

test('persistent="false" wins over MILLRACE_STORE, and pg is then not even loaded', async (t) => {
  const env = { MILLRACE_STORE: storeIn(temporaryFolder(t)), NODE_DEBUG: 'module' };
  const broker = await startBrokerProcess(t, { attributes: 'persistent="false"', workers: 1, env });
  await broker.stop();
  assert.match(broker.stdout, /the database that it is given is not used/);
  assert.match(broker.stderr, /node_modules.piscina/);
  assert.doesNotMatch(broker.stderr, /node_modules.pg\b/);
});
