import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MemoryRecords } from '../../storage/memory/memory-records.js';
import { MemoryStore } from '../../storage/memory/memory-store.js';
import { keyOf, Kind } from '../../storage/records/keys.js';
import { testStoreContract } from './contracts/store-contract.js';
import {
  append,
  bodiesOf,
  createQueue,
  createSubscription,
  createSubscriptionQueue,
  createTopic,
  remove,
  runAllMaintenance,
  sequence,
  storedAt,
} from './helpers.js';

testStoreContract(async () => new MemoryStore());

test('a commit that fails halfway undoes its additions, replacements and removals', async () => {
  const store = new MemoryStore();
  await store.commit([[createQueue(1), append(1, ['a', 'b'])]]);
  const before = await store.catalog();
  const failing = [[remove(1, [1]), append(1, ['c']), createQueue(2), createQueue(3)], [append(1, ['d'], null, 99)]];
  await assert.rejects(store.commit(failing));
  assert.deepEqual(await store.catalog(), before);
  assert.deepEqual(await bodiesOf(store, 1), ['a', 'b']);
  assert.equal(store.liveBytes, 2);
  assert.deepEqual(await store.commit([[append(1, ['e'])]]), [storedAt(3)]);
});

test('maintenance leaves no record of deleted destinations and subscriptions', async () => {
  const records = new MemoryRecords();
  const store = new MemoryStore(records);
  const bodies = sequence(1, 5000).map(String);
  await store.commit([
    [createQueue(1), createTopic(2), createSubscription(3), createSubscriptionQueue(4, 3, 2)],
    [append(1, bodies), append(2, bodies, [4])],
  ]);
  await store.commit([[{ op: 'deleteSubscription', id: 3 }], [{ op: 'deleteDestination', id: 1 }]]);
  await runAllMaintenance(store);
  assert.equal(store.liveBytes, 0);
  await store.commit([[{ op: 'deleteDestination', id: 2 }]]);
  await runAllMaintenance(store);
  const kinds = records.listKeys([keyOf(0), keyOf(Kind.format)]).map(({ kind }) => kind);
  assert.deepEqual(kinds, [Kind.liveBytes, Kind.nextId]);
});
