import assert from 'node:assert/strict';
import fs, { existsSync, statSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { verifyLmdbStore } from '../../../storage/lmdb/repair/verify.js';
import { StoreFullError } from '../../../storage/store.js';
import { append, createQueue, read, remove, sequence } from '../helpers.js';
import { storeFolder } from './helpers.js';

const MEBIBYTE = 1024 * 1024;
const BLOCK_BYTES = 4096;
const BATCH = Array<Buffer>(50).fill(Buffer.alloc(3000));

/** Makes the store take its disk for one of 256 MiB, with this much free. */
function fakeDisk(t: TestContext) {
  const disk = { freeBytes: 200 * MEBIBYTE };
  const statfs = t.mock.method(fs, 'statfsSync', () => ({
    bsize: BLOCK_BYTES,
    blocks: (256 * MEBIBYTE) / BLOCK_BYTES,
    bavail: disk.freeBytes / BLOCK_BYTES,
  }));
  syncBuiltinESMExports();
  t.after(() => {
    statfs.mock.restore();
    syncBuiltinESMExports();
  });
  return disk;
}

test('once the disk is full, the data file refuses messages in time to be drained without growing', async (t) => {
  const disk = fakeDisk(t);
  const folder = storeFolder(t);
  const store = await folder.open();
  store.measureRoom?.(0);
  await store.commit([[createQueue(1)]]);
  for (let round = 0; round < 20; round++) await store.commit([[append(1, BATCH)]]);

  disk.freeBytes = 0;
  const { size } = statSync(folder.dataFile);
  const fill = async () => {
    for (let round = 0; round < 1000; round++) await store.commit([[append(1, BATCH)]]);
  };
  await assert.rejects(fill, StoreFullError);
  assert.equal(store.measureRoom?.(0).storeBytes, 0);
  const depth = store.liveBytes / 3000;
  for (let first = 1; first <= depth; first += 200) await store.commit([[remove(1, sequence(first, 200))]]);
  assert.deepEqual([(await read(store, 1)).positions, statSync(folder.dataFile).size], [[], size]);
  await folder.close();
  assert.deepEqual(verifyLmdbStore(dirname(folder.dataFile)).problems, []);
});

test('a commit that is too large for the disk takes none of it', async (t) => {
  const disk = fakeDisk(t);
  const folder = storeFolder(t);
  const store = await folder.open();
  disk.freeBytes = 10 * MEBIBYTE;
  store.measureRoom?.(0);
  const { size } = statSync(folder.dataFile);
  await assert.rejects(store.commit([[createQueue(1), append(1, [Buffer.alloc(12 * MEBIBYTE)])]]), StoreFullError);
  assert.equal(statSync(folder.dataFile).size, size);
});

test('the data file is extended without a new file descriptor', async (t) => {
  fakeDisk(t);
  const folder = storeFolder(t);
  const store = await folder.open();
  store.measureRoom?.(0);
  const open = t.mock.method(fs, 'openSync');
  syncBuiltinESMExports();
  await store.commit([[createQueue(1), append(1, BATCH)]]);
  assert.deepEqual([open.mock.callCount(), statSync(folder.dataFile).size > MEBIBYTE], [0, true]);
  open.mock.restore();
  syncBuiltinESMExports();
});

test("an earlier release's ballast is deleted", async (t) => {
  const folder = storeFolder(t);
  await folder.open();
  await folder.close();
  const ballast = join(dirname(folder.dataFile), 'ballast');
  writeFileSync(ballast, 'room');
  await folder.open();
  assert.equal(existsSync(ballast), false);
});
