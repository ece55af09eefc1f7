import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Consumer, numbers } from './client.js';
import { Rig } from './rig.js';
import { testInAnyOrder } from './scenarios.js';

const T = 'topic://T';

testInAnyOrder('every subscriber gets what is sent while it is there, in order', async (rig) => {
  const [client, other] = [await rig.connect(), await rig.connect()];
  await client.send(T, 'unheard');
  const [early, leaver] = [await client.consume(T), await other.consume(T)];
  await client.send(T, numbers(0, 3));
  await leaver.close();
  const late = await other.consume(T);
  await client.send(T, numbers(3, 6), { persistent: false });
  assert.deepEqual([early.texts, leaver.texts, late.texts], [numbers(0, 6), numbers(0, 3), numbers(3, 6)]);
  assert.deepEqual([rig.memoryBytes, rig.store.liveBytes], [0, 0]);
});

testInAnyOrder("noLocal leaves out the messages of the subscriber's own connection", async (rig) => {
  const [client, other] = [await rig.connect(), await rig.connect()];
  const subscriber = await client.consume(T, { noLocal: true });
  await client.send(T, 'own');
  await other.send(T, 'foreign');
  assert.deepEqual(subscriber.texts, ['foreign']);
});

void test('a selector chooses for its own subscriber alone', async () => {
  const client = await (await Rig.start()).connect();
  const [choosy, other] = [await client.consume(T, { selector: "colour = 'red'" }), await client.consume(T)];
  for (const colour of ['blue', 'red']) await client.send(T, colour, { properties: ['colour', colour] });
  assert.deepEqual([choosy.texts, other.texts], [['red'], ['blue', 'red']]);
});

testInAnyOrder('overlapping patterns give one copy, from the first message of a new topic on', async (rig) => {
  const subscriber = await (await rig.connect()).consume(['topic://T.>', 'topic://*.a', 'topic://T.a']);
  const client = await rig.connect();
  for (const name of ['T.a', 'T.b.c', 'U.a', 'U.b']) await client.send(`topic://${name}`, name);
  await client.send('queue://T.a', 'queued');
  assert.deepEqual(subscriber.texts, ['T.a', 'T.b.c', 'U.a']);
});

void test('what waits for slow subscribers is counted once, and freed when they go', async () => {
  const rig = await Rig.start({ shards: 1 });
  const client = await rig.connect();
  const first = await client.consume(T, { prefetch: 1 });
  await client.consume(T, { prefetch: 1 });
  await client.send(T, numbers(0, 4));
  assert.equal(rig.memoryBytes, 3 * first.find('0').message.size);
  await client.crash();
  assert.equal(rig.memoryBytes, 0);
});

void test('a topic cannot be browsed, nor deleted while it has subscribers', async () => {
  const rig = await Rig.start();
  const client = await rig.connect();
  await assert.rejects(client.consume(T, { browser: true }), { code: 'destination-invalid' });
  const subscriber = await client.consume(T);
  await assert.rejects(client.call({ kind: 'deleteDestination', destination: T }), { code: 'destination-in-use' });
  await subscriber.close();
  await client.call({ kind: 'deleteDestination', destination: T });
  assert.deepEqual((await rig.restart()).reports(), []);
});

testInAnyOrder(
  'a durable subscription that is made while its topic is deleted joins the next of that name',
  async (rig) => {
    const [client, other] = [await rig.connect(), await rig.connect()];
    await other.call({ kind: 'createDestination', destination: T });
    const consumer = new Consumer(client, [T], { durableName: 'keeper' });
    other.ask({ kind: 'deleteDestination', destination: T });
    await client.call({ kind: 'addConsumer', consumer, options: consumer.options });
    await other.send(T, 'kept');
    assert.deepEqual(consumer.texts, ['kept']);
  },
);
