import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LmdbRecords } from '../../../storage/lmdb/lmdb-records.js';
import { salvageLmdbStore } from '../../../storage/lmdb/repair/salvage.js';
import { verifyLmdbStore } from '../../../storage/lmdb/repair/verify.js';
import { keysOfKind, Kind } from '../../../storage/records/keys.js';
import { formatVersionOf } from '../../../storage/records/records.js';
import { discardAll, removeLater, stage } from '../contracts/staging-contract.js';
import { append, createQueue, read, sequence } from '../helpers.js';
import { packed } from './damage-support.js';
import { storeFolder } from './helpers.js';

const [CONSUMED, KEPT, STAGED] = [
  packed('queue://q1', 'consumed'),
  packed('queue://q1', 'kept'),
  packed('queue://q1', 's'),
];

test('a store that was left in the middle of large write batches is sound, and nothing of them remains afterwards', async (t) => {
  const [folder, salvaged] = [storeFolder(t), storeFolder(t)];
  const contents = () =>
    folder.inspect((database) => {
      const records = new LmdbRecords(database);
      return [formatVersionOf(records), records.listKeys(keysOfKind(Kind.message)).length];
    });
  let store = await folder.open();
  await store.commit([[createQueue(1), append(1, [CONSUMED, KEPT]), removeLater(1, [1])]]);
  await stage(
    store,
    append(
      1,
      sequence(0, 5000).map(() => STAGED),
    ),
  );
  assert.deepEqual(await contents(), [2, 5002]);
  assert.deepEqual(verifyLmdbStore(folder.path).problems, []);

  await salvageLmdbStore(folder.path, salvaged.path);
  assert.deepEqual((await read(await salvaged.open(), 1)).messages, [KEPT]);

  store = await folder.open();
  await store.catalog();
  await discardAll(store);
  assert.deepEqual((await read(store, 1)).messages, [KEPT]);
  assert.deepEqual(await contents(), [2, 1]);
  assert.deepEqual(verifyLmdbStore(folder.path).problems, []);
});
