import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openLmdbStore } from '../../storage/lmdb/lmdb-store.js';
import { verifyLmdbStore } from '../../storage/lmdb/repair/verify.js';
import { dumpLmdbStore } from '../../storage/lmdb/store-dump.js';
import { withPostgresLease } from '../../storage/postgres/store-commands.js';
import { millrace } from '../cli/support.js';
import { assertFixtureServed, storeIn, unpackFixture } from '../storage/fixture/assertions.js';
import { append, createQueue, sequence } from '../storage/helpers.js';
import { BrokerProcess, startBrokerProcess, temporaryFolder } from '../support/broker-process.js';
import { BrokerNode, LONG_LEASE_MS, openStore, serverForFile, settingsOf } from './support.js';

const server = await serverForFile();

async function recordsIn(folder: string) {
  const records = [];
  for await (const batch of dumpLmdbStore(storeIn(folder))) records.push(...batch);
  return records;
}

test('a store with every kind of record goes to PostgreSQL and back unchanged, and is served from both', async (t) => {
  const [original, back] = [unpackFixture(t), temporaryFolder(t)];
  const url = server.url(await server.createDatabase());
  const there = await millrace(t, ['store', 'copy', '--data', join(original, 'data'), '--to', url]);
  assert.deepEqual([there.code, there.stderr], [0, '']);
  assert.match(there.stdout, /^Copied from .* to postgres:\/\/broker@127.* 1 prepared branch\.$/);
  const verified = await millrace(t, ['store', 'verify', '--json'], { MILLRACE_STORE: url });
  assert.deepEqual(JSON.parse(verified.stdout), verifyLmdbStore(storeIn(original)));

  assert.equal((await millrace(t, ['store', 'copy', '--store', url, '--to', join(back, 'data')])).code, 0);
  assert.deepEqual(await recordsIn(back), await recordsIn(original));
  await assertFixtureServed(t, back);
  await assertFixtureServed(t, temporaryFolder(t), ['--store', url, '--lease', String(LONG_LEASE_MS)]);
});

test('a store of many batches is copied whole, and a copy that fails midway leaves nothing', async (t) => {
  const [original, back] = [temporaryFolder(t), temporaryFolder(t)];
  const source = await openLmdbStore(storeIn(original));
  await source.commit([
    [
      createQueue(1),
      append(
        1,
        sequence(0, 20_000).map((number) => String(number).padEnd(1000)),
      ),
    ],
  ]);
  await source.close();
  const database = await server.createDatabase();
  const url = server.url(database);
  async function* failing() {
    for await (const batch of dumpLmdbStore(storeIn(original))) {
      yield batch;
      throw new Error('the disk has gone');
    }
  }
  const load = withPostgresLease(settingsOf(url), { mayCreate: true }, (store) => store.replaceAll(failing()));
  await assert.rejects(load, /the disk has gone/);
  assert.deepEqual(await server.query(database, 'SELECT count(*) FROM millrace_records'), [{ count: '1' }]);

  assert.equal((await millrace(t, ['store', 'copy', '--from', join(original, 'data'), '--to', url])).code, 0);
  assert.equal((await millrace(t, ['store', 'copy', '--from', url, '--to', join(back, 'data')])).code, 0);
  assert.deepEqual(await recordsIn(back), await recordsIn(original));
});

test('a copy is refused onto a store that has messages, from one that is missing, and while a broker runs', async (t) => {
  const data = join(unpackFixture(t), 'data');
  const fresh = join(temporaryFolder(t), 'fresh');
  const url = server.url(await server.createDatabase());
  const assertRefused = async (from: string, to: string, problem: RegExp) => {
    const { code, stderr } = await millrace(t, ['store', 'copy', '--from', from, '--to', to]);
    assert.match(stderr, problem);
    assert.doesNotMatch(stderr, /s3cr3t/);
    assert.equal(code, 1);
  };
  await assertRefused(url, fresh, /the database has no Millrace store/);
  await assertRefused(url, url, /onto itself/);
  await assertRefused(data, url.replace('postgres:', 'postgre:'), /--to cannot be used/);

  const broker = await new BrokerNode(t, url, { leaseMs: 8000 }).active();
  await Promise.all([assertRefused(data, url, /is in use by/), assertRefused(url, fresh, /is in use by/)]);
  assert.equal((await millrace(t, ['store', 'verify', '--store', url])).code, 0);
  const { admin } = await broker.waitForRecord('Serving HTTP on');
  const backup = await millrace(t, ['backup', fresh, '--admin', String(admin)]);
  assert.match(backup.stderr, /pg_dump/);
  assert.equal(backup.code, 1);
  await broker.stop();
  assert.equal(existsSync(fresh), false);

  assert.equal((await millrace(t, ['store', 'copy', '--from', data, '--to', url])).code, 0);
  await assertRefused(data, url, /is not empty/);
  await assertRefused(url, data, /There is a store in .* already/);
});

test('damage is reported, and is not copied in either direction', async (t) => {
  const database = await server.createDatabase();
  const url = server.url(database);
  const store = await openStore(t, url);
  await store.commit([[createQueue(1), append(1, ['a', 'b'])]]);
  await store.close();
  await server.query(database, 'DELETE FROM millrace_records WHERE get_byte(key, 0) = 9 AND get_byte(key, 15) = 2');
  const fresh = join(temporaryFolder(t), 'fresh');
  for (const command of [['verify'], ['copy', '--to', fresh]]) {
    const { code, stdout } = await millrace(t, ['store', ...command, '--store', url]);
    assert.match(stdout, /"queue:\/\/q1" has 1 messages where it should have 2.*PostgreSQL's own tools/s);
    assert.equal(code, 2);
  }
  assert.equal(existsSync(fresh), false);

  const folder = unpackFixture(t);
  const file = join(storeIn(folder), 'data.mdb');
  writeFileSync(file, readFileSync(file, 'latin1').replaceAll('large large', 'large LARGE'), 'latin1');
  const empty = await server.createDatabase();
  assert.equal(
    (await millrace(t, ['store', 'copy', '--from', join(folder, 'data'), '--to', server.url(empty)])).code,
    2,
  );
  assert.deepEqual(await server.query(empty, "SELECT FROM pg_tables WHERE tablename LIKE 'millrace%'"), []);
});

test('a new store is announced, and one that is required is made only by "store create"', async (t) => {
  const [url = '', other = ''] = [await server.createDatabase(), await server.createDatabase()].map((name) =>
    server.url(name),
  );
  const creations = ({ records }: BrokerProcess) => records.filter(({ msg }) => msg.startsWith('Created a new'));
  assert.match(creations(await new BrokerNode(t, other, { workers: 1 }).active())[0]?.msg ?? '', /in postgres:/);

  const options = { workers: 1, env: { MILLRACE_STORE: url }, args: ['--require-store'] };
  const refused = new BrokerProcess(t, options);
  assert.equal((await refused.exited).code, 1);
  assert.match(refused.stderr, /the database has no Millrace store/);
  assert.equal((await millrace(t, ['store', 'copy', '--from', url, '--to', temporaryFolder(t)])).code, 1);
  assert.match(
    (await millrace(t, ['store', 'create', '--store', url])).stdout,
    /^Created a new, empty store in postgres:/,
  );
  assert.match((await millrace(t, ['store', 'create', '--store', url])).stderr, /already/);
  assert.deepEqual(creations(await startBrokerProcess(t, options)), []);
});
