import assert from 'node:assert/strict';
import type { Destination } from '../../../model/destination/destination.js';
import { numbers } from '../client.js';
import { expiringIn, connectConsumer, QUEUE, scenario, TOPIC } from '../consuming/support.js';
import type { Rig } from '../rig.js';
import { addProducer, exists, mapsOf, replyQueueOf } from './support.js';

const ON = { elements: '<plugins><statisticsBrokerPlugin/></plugins>' };

/** The named fields of each reply. */
async function ask(rig: Rig, address: Destination, ...fields: string[]) {
  const client = await rig.connect();
  const { replyTo, replies } = await replyQueueOf(client);
  await addProducer(client, [address]);
  await client.send(address, '', { headers: { replyTo } });
  await client.close();
  return mapsOf(replies).map((reply) => fields.map((field) => reply[field]));
}

const COUNTS = ['size', 'enqueueCount', 'dispatchCount', 'dequeueCount', 'inflightCount', 'expiredCount'];

scenario("a queue's figures add up over all shards", ON, async (client, rig) => {
  const address = 'queue://ActiveMQ.Statistics.Destination.Q';
  await client.send(QUEUE, 'e', { persistent: false, ...expiringIn(rig, 50) });
  await client.send(QUEUE, numbers(0, 6));
  await addProducer(client, [QUEUE]);
  await addProducer(await rig.connect(), [QUEUE]);
  await rig.advance(100);
  const first = await connectConsumer(rig, QUEUE, { prefetch: 1 });
  await rig.advance(300);
  await connectConsumer(rig, QUEUE, { prefetch: 2 });
  await first.acknowledge('0');
  assert.deepEqual(await ask(rig, address, ...COUNTS), [[5, 7, 4, 1, 3, 1]]);
  assert.deepEqual(await ask(rig, address, 'consumerCount', 'producerCount', 'averageMessageSize'), [[2, 2, 1025]]);
  assert.deepEqual(await ask(rig, address, 'minEnqueueTime', 'averageEnqueueTime', 'maxEnqueueTime'), [
    [100, 325, 400],
  ]);
  assert.equal(exists(rig, address), false);
});

scenario("a topic's figures count each subscriber", ON, async (client, rig) => {
  const plain = await connectConsumer(rig, TOPIC);
  await connectConsumer(rig, TOPIC, { durableName: 'd' });
  const leaving = await connectConsumer(rig, TOPIC);
  await client.send(TOPIC, numbers(0, 3));
  await plain.acknowledge('1');
  await leaving.close();
  const figures = await ask(rig, 'topic://ActiveMQ.Statistics.Destination.T', ...COUNTS, 'consumerCount');
  assert.deepEqual(figures, [[0, 3, 9, 2, 4, 0, 2]]);
});

scenario('a wildcard, the broker and the subscriptions can be asked', ON, async (client, rig) => {
  await client.send('queue://A.2', numbers(0, 2));
  await client.send('queue://A.1', 'm');
  await client.send('queue://B', 'm');
  await client.consume('queue://B', { selector: 'JMSPriority = 4' });
  const matches = await ask(rig, 'queue://ActiveMQ.Statistics.Destination.A.*', 'destinationName', 'size');
  assert.deepEqual(matches, [
    ['queue://A.1', 1],
    ['queue://A.2', 2],
  ]);
  assert.deepEqual(await ask(rig, 'queue://ActiveMQ.Statistics.Destination.NONE', 'size'), []);
  assert.deepEqual(await ask(rig, 'queue://ActiveMQ.Statistics.Broker', 'size', 'storeUsage'), [
    [4, rig.store.liveBytes],
  ]);
  const subscriptions = await ask(
    rig,
    'queue://ActiveMQ.Statistics.Subscription',
    'clientId',
    'selector',
    'dispatchedQueueSize',
  );
  assert.deepEqual(
    subscriptions.filter(([clientId]) => clientId === 'main'),
    [['main', 'JMSPriority = 4', 1]],
  );
});

scenario('without the plugin the address is an ordinary queue', {}, async (_, rig) => {
  assert.deepEqual(await ask(rig, 'queue://ActiveMQ.Statistics.Broker', 'size'), []);
  assert.equal(exists(rig, 'queue://ActiveMQ.Statistics.Broker'), true);
});
