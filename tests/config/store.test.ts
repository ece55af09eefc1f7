import assert from 'node:assert/strict';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { dataFolderOf } from '../../config/configuration.js';
import { assertLines, assertRefused, broker, install, parse } from './support.js';

function withAdapter(adapter: string, attributes = '') {
  return broker(`\n<persistenceAdapter>${adapter}</persistenceAdapter>`, attributes);
}

test("data goes to the folder given, or else the store's, or else the broker's, or else ./data", () => {
  const both = withAdapter('<kahaDB directory="file:store"/>', 'dataDirectory="broker"');
  assert.equal(dataFolderOf(parse(both, { dataFolder: 'given' }).settings), resolve('given'));
  assert.equal(dataFolderOf(parse(both).settings), resolve('store'));
  assert.equal(dataFolderOf(parse(withAdapter('<kahaDB/>', 'dataDirectory="broker"')).settings), resolve('broker'));
  assert.equal(dataFolderOf(parse(broker()).settings), resolve('data'));
});

test("KahaDB's files get a warning, in the places where ActiveMQ keeps them", (t) => {
  for (const [xml, file, line] of [
    [withAdapter('<kahaDB directory="${activemq.conf}/old"/>'), 'old/db.data', 2],
    [broker('', 'brokerName="b"\n\ndataDirectory="${activemq.conf}/old"'), 'old/b/KahaDB/db-1.log', 3],
  ] as const) {
    const { load } = install(t, { 'activemq.xml': xml, [file]: '' });
    assertLines(load().warnings, new RegExp(`^activemq\\.xml:${line}: "old.*" holds KahaDB's files.*not carried over`));
  }
  const { conf, load } = install(t, { 'activemq.xml': broker(), 'old/kahadb/db.data': '' });
  assert.deepEqual(load().warnings, []);
  assertLines(load({ dataFolder: join(conf, 'old') }).warnings, /KahaDB's files/);
});

test('several journals come to one store, and a store in memory to none', () => {
  const journals = (adapter: string) =>
    withAdapter(`<mKahaDB directory="all"><filteredPersistenceAdapters><filteredKahaDB queue="A">
      <persistenceAdapter>${adapter}</persistenceAdapter></filteredKahaDB></filteredPersistenceAdapters></mKahaDB>`);
  const { settings, warnings } = parse(journals('<kahaDB/>'));
  assert.equal(settings.dataDirectory, resolve('all'));
  assertLines(warnings, /share one store/);
  assertRefused(journals('<jdbcPersistenceAdapter/>'), /jdbcPersistenceAdapter/);
  assert.equal(parse(withAdapter('<memoryPersistenceAdapter/>')).settings.persistent, false);
});

test('a lock that a standby waits for is left out if it is a file, and refused if it is a database', () => {
  const locking = (locker: string) => withAdapter(`<kahaDB><locker><${locker}/></locker></kahaDB>`);
  assert.match(parse(locking('shared-file-locker')).warnings.join(), /does not wait as a standby/);
  assertRefused(locking('lease-database-locker'), /a standby needs the store in PostgreSQL/);
});
