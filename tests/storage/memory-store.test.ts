import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MemoryStore } from '../../storage/memory-store.js';
import { append, createHolding, createQueue, createSubscription, createTopic, remove } from './helpers.js';
import { testStoreContract } from './store-contract.js';

testStoreContract(async () => new MemoryStore());

test('memoryBytes counts each message once, while any backlog has it', async () => {
  const store = new MemoryStore();
  await store.commit([
    [createQueue(1), createTopic(2), createSubscription(3), createHolding(4, 3, 2), createHolding(5, 3, 2)],
    [append(1, ['a', 'bb']), append(2, ['cccc'], [4, 5])],
  ]);
  assert.equal(store.memoryBytes, 7);
  await store.commit([[remove(1, [1]), remove(4, [1])]]);
  assert.equal(store.memoryBytes, 6);
  await store.commit([[{ op: 'deleteSubscription', id: 3 }], [{ op: 'deleteDestination', id: 1 }]]);
  assert.equal(store.memoryBytes, 0);
});
