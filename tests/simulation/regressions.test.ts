// The shortest form of each fault that the simulation has found.
import assert from 'node:assert/strict';
import type { Rig } from '../actors/rig.js';
import { queueReport, stepUntil, testInAnyOrder } from '../actors/scenarios.js';
import { UnreliableStore } from '../actors/unreliable-store.js';

const [QUEUE, DLQ] = ['queue://Q', 'queue://ActiveMQ.DLQ'] as const;
const RECOVERY_MS = 6000;

function storeOf({ store }: Rig) {
  assert.ok(store instanceof UnreliableStore);
  return store;
}

testInAnyOrder('a message that comes back does not overtake an older one that a selector passed over', async (rig) => {
  const client = await rig.connect();
  await client.send(QUEUE, 'older');
  await client.send(QUEUE, 'newer', { properties: ['colour', 'red'] });
  await (await client.consume(QUEUE, { selector: "colour = 'red'" })).close();
  assert.deepEqual((await client.consume(QUEUE)).texts, ['older', 'newer']);
});

testInAnyOrder(
  'a queue is not collected as idle while it still owes a dead letter',
  async (rig) => {
    const client = await rig.connect();
    await client.call({ kind: 'createDestination', destination: DLQ });
    await client.send(QUEUE, 'poison');
    const consumer = await client.consume(QUEUE);
    storeOf(rig).failsWrites = true;
    await assert.rejects(consumer.acknowledge('poison', { verdict: 'poisoned' }));
    await assert.rejects(consumer.close());
    await rig.advance(500);
    storeOf(rig).failsWrites = false;
    await rig.advance(RECOVERY_MS);
    assert.equal(queueReport(rig, DLQ).waiting, 1);
  },
  () => ({
    store: new UnreliableStore(),
    attributes: 'schedulePeriodForDestinationPurge="100"',
    policies: '<policyEntry queue="Q" gcInactiveDestinations="true" inactiveTimeoutBeforeGC="100"/>',
  }),
);

testInAnyOrder(
  'an acknowledgement that could not be synced is not confirmed by a later answer',
  async (rig) => {
    const client = await rig.connect();
    await client.send(QUEUE, 'm');
    const consumer = await client.consume(QUEUE);
    storeOf(rig).failsWrites = true;
    client.tell(consumer.acknowledgementOf('m'));
    await client.consume(QUEUE);
    await assert.rejects(client.call({ kind: 'sync' }), { code: 'store-failed' });
    storeOf(rig).failsWrites = false;
    await rig.advance(RECOVERY_MS);
    await client.call({ kind: 'sync' });
  },
  () => ({ store: new UnreliableStore() }),
);

testInAnyOrder("a new queue's first messages are counted on shards that have yet to get its route", async (rig) => {
  const [producer, reader] = [await rig.connect(), await rig.connect()];
  await reader.consume('queue://>');
  const names = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'].map((name) => `queue://${name}` as const);
  for (const name of names) {
    // It sends the moment that its own shard has the route.
    reader.tell({ kind: 'createDestination', destination: name });
    await stepUntil(rig, () => rig.systems[0]?.routes.has(name) === true);
    producer.tell(producer.sendOf(name, 'stale', { persistent: false, expiration: 1 }));
    await producer.send(name, 'fresh', { persistent: false });
  }
  const views = await rig.operate((administration) => administration.destinations());
  assert.deepEqual(
    views.map(({ dropped, dispatched }) => [dropped.expired, dispatched]),
    names.map(() => [1, 1]),
  );
});
