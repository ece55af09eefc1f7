import assert from 'node:assert/strict';
import fs, { mkdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { StartupError } from '../../../model/errors.js';
import { NO_PRIORITY_LANE } from '../../../model/store/store-operations.js';
import { LmdbRecords } from '../../../storage/lmdb/lmdb-records.js';
import { verifyLmdbStore } from '../../../storage/lmdb/repair/verify.js';
import { keyOf, Kind } from '../../../storage/records/keys.js';
import {
  addBranchPart,
  addJobs,
  append,
  bodiesOf,
  branchPart,
  createSubscriptionQueue,
  createQueue,
  createSubscription,
  createTopic,
  jobIdsOf,
  lanesOf,
  prepareBranch,
  read,
  remove,
  sequence,
} from '../helpers.js';
import { storeFolder } from './helpers.js';

const BODIES = sequence(1, 500).map((number) => `message ${number};`.padEnd(100));

async function filledFolder(t: TestContext) {
  const folder = storeFolder(t);
  await (await folder.open()).commit([[createQueue(1), append(1, BODIES)]]);
  await folder.close();
  return folder;
}

/** Flips a bit in the byte that lies `distance` from the start of the text. */
function flipBit(file: string, text: string, distance = 0) {
  const bytes = readFileSync(file);
  const offset = bytes.lastIndexOf(text) + distance;
  bytes.writeUInt8(bytes.readUInt8(offset) ^ 1, offset);
  writeFileSync(file, bytes);
}

function refusal(reason: RegExp) {
  return (error: unknown) => error instanceof StartupError && reason.test(error.message);
}

test('a message with a flipped bit is named, never returned, and can be removed', async (t) => {
  const folder = await filledFolder(t);
  flipBit(folder.dataFile, 'message 3;');
  const store = await folder.open();
  assert.deepEqual((await read(store, 1)).damaged, [{ position: 3, bytes: BODIES[2]?.length }]);
  assert.deepEqual(await bodiesOf(store, 1), BODIES.toSpliced(2, 1));
  assert.equal((await read(store, 1, { maxMessages: 3 })).through, 3);
  await store.commit([[remove(1, [3])]]);
  assert.deepEqual([(await read(store, 1)).damaged, await bodiesOf(store, 1)], [[], BODIES.toSpliced(2, 1)]);
});

test('the checksum covers the key', async (t) => {
  const folder = storeFolder(t);
  await (await folder.open()).commit([[createQueue(1), append(1, ['first', 'second', 'third']), remove(1, [3])]]);
  await folder.close();
  // A value follows its key, whose last byte is the low byte of the position.
  flipBit(folder.dataFile, 'second', -1);
  assert.deepEqual((await read(await folder.open(), 1)).damaged, [{ position: 3, bytes: 'second'.length }]);
});

test('a damaged job is named when it is read, fails no commit, and can be removed by its id', async (t) => {
  const folder = storeFolder(t);
  await (await folder.open()).commit([[addJobs(['sound', 10], ['harmed', 20, 'the second job'], ['later', 30])]]);
  await folder.close();
  flipBit(folder.dataFile, 'the second job');
  const store = await folder.open();
  await store.catalog();
  const key = { due: 20, serial: 2 };
  const damagedJobs = async () =>
    (await store.readJobs({ from: { due: 0, serial: 0 }, until: 99, maxJobs: 9, maxBytes: 999 })).damaged;
  await store.commit([[{ op: 'removeJobs', keys: [key] }]]);
  assert.deepEqual([await jobIdsOf(store), await damagedJobs()], [['sound', 'later'], [key]]);
  await store.commit([[{ op: 'removeJobsById', id: 'harmed' }]]);
  assert.deepEqual([await jobIdsOf(store), await damagedJobs()], [['sound', 'later'], []]);
  await folder.close();
  assert.deepEqual(verifyLmdbStore(dirname(folder.dataFile)).problems, []);
});

test('a damaged message of a prepared branch is reported', async (t) => {
  const folder = storeFolder(t);
  await (await folder.open()).commit([[prepareBranch(1), addBranchPart(1, branchPart(1, ['in doubt']))]]);
  await folder.close();
  flipBit(folder.dataFile, 'in doubt');
  await assert.rejects(folder.open(), refusal(/branchMessage record/));
});

test('a damaged catalog is reported', async (t) => {
  const folder = await filledFolder(t);
  flipBit(folder.dataFile, 'queue://q1');
  await assert.rejects(folder.open(), refusal(/entity record/));
});

test('a message that a subscription queue has and its topic lacks is reported', async (t) => {
  const folder = storeFolder(t);
  const setup = [createTopic(1), createSubscription(2), createSubscriptionQueue(3, 2, 1)];
  await (await folder.open()).commit([setup, [append(1, BODIES, [3])]]);
  await folder.inspect((database) => new LmdbRecords(database).remove(keyOf(Kind.message, 1, NO_PRIORITY_LANE, 7)));
  assert.deepEqual((await read(await folder.open(), 3)).damaged, [{ position: 7, bytes: 0 }]);
});

for (const [name, lengthOf] of Object.entries({
  emptied: () => 0,
  'cut within its header': () => 100,
  'cut in half': (length: number) => length / 2,
  'short of one byte': (length: number) => length - 1,
})) {
  test(`a data file that is ${name} is refused, with or without the marker`, async (t) => {
    const folder = await filledFolder(t);
    truncateSync(folder.dataFile, lengthOf(statSync(folder.dataFile).size));
    await assert.rejects(folder.open(), refusal(/truncated/));
    rmSync(folder.markerFile);
    await assert.rejects(folder.open(), refusal(/truncated/));
  });
}

test('a sound file that ends before its last page is not taken for truncated', async (t) => {
  const folder = storeFolder(t);
  let store = await folder.open();
  await store.commit([[createQueue(1)]]);
  let shortFiles = 0;
  for (let round = 1; round <= 10; round++) {
    const keys = sequence(0, 20 * round).map((index) => Buffer.from([Kind.message, 0, 0, index]));
    const stats = await folder.inspect((database) => {
      database.transactionSync(() => {
        for (const [index, key] of keys.entries())
          database.putSync(key, Buffer.alloc(index % 20 === 19 ? 20_000 : 350));
        for (const key of keys) database.removeSync(key);
      });
      return database.getStats() as { lastPageNumber: number; pageSize: number };
    });
    if (statSync(folder.dataFile).size < (stats.lastPageNumber + 1) * stats.pageSize) shortFiles++;
    store = await folder.open();
  }
  assert.ok(shortFiles > 0);
  assert.deepEqual(await lanesOf(store, 1), []);
});

test('a lost data file is refused, but a lost marker loses nothing', async (t) => {
  const folder = await filledFolder(t);
  rmSync(folder.markerFile);
  assert.deepEqual(await bodiesOf(await folder.open(), 1), BODIES);
  await folder.close();
  rmSync(folder.dataFile);
  await assert.rejects(folder.open(), refusal(/data\.mdb is missing/));
});

test('what a crash during creation leaves behind does not stand in the way', async (t) => {
  const folder = storeFolder(t);
  mkdirSync(join(folder.path, 'creating'));
  writeFileSync(join(folder.path, 'creating', 'data.mdb'), 'half a header');
  await folder.open();
  await folder.close();
  writeFileSync(folder.markerFile, '');
  assert.equal((await (await folder.open()).catalog()).nextId, 1);
});

test('a newer format is refused by its number', async (t) => {
  const folder = await filledFolder(t);
  await folder.inspect((database) => new LmdbRecords(database).putValue(keyOf(Kind.format), ['millrace', 3]));
  await assert.rejects(folder.open(), refusal(/format version 3 .* newer Millrace/));
});

test("another program's database is refused and left as it is", async (t) => {
  const folder = storeFolder(t);
  await folder.inspect((database) => database.putSync(Buffer.from('theirs'), Buffer.from('data')));
  const before = readFileSync(folder.dataFile);
  await assert.rejects(folder.open(), refusal(/not a Millrace store/));
  assert.ok(readFileSync(folder.dataFile).equals(before));
});

test('a file that is no database is refused', async (t) => {
  const folder = storeFolder(t);
  writeFileSync(folder.dataFile, 'no database '.repeat(5000));
  await assert.rejects(folder.open(), refusal(/not an LMDB file/));
});

test('a full disk is refused before LMDB touches it', async (t) => {
  const folder = storeFolder(t);
  const full = Object.assign(fs.statfsSync(folder.path), { bavail: 0 });
  const statfs = t.mock.method(fs, 'statfsSync', () => full);
  syncBuiltinESMExports();
  t.after(() => {
    statfs.mock.restore();
    syncBuiltinESMExports();
  });
  await assert.rejects(folder.open(), refusal(/0 bytes free/));
  assert.deepEqual(fs.readdirSync(folder.path), []);
});
