import assert from 'node:assert/strict';
import type { Client } from '../client.js';
import { numbers } from '../client.js';
import {
  afterRestart,
  backlogOf,
  colored,
  DLQ,
  drain,
  expiringIn,
  policy,
  QUEUE,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from './support.js';

const DURABLE = { durableName: 'd' };
const RED = "color = 'red'";

function unsubscribe(client: Client, name = 'd') {
  return client.call({ kind: 'deleteSubscription', name });
}

scenario(
  'a subscription collects while away, and keeps its place and its persistent messages over a restart',
  {},
  async (client, rig) => {
    await client.send(TOPIC, 'too early');
    await subscribeAndLeave(client, TOPIC);
    await client.send(TOPIC, ['a', 'b']);
    await client.send(TOPIC, 'fleeting', { persistent: false });
    await client.send(TOPIC, 'c');
    const consumer = await client.consume(TOPIC, DURABLE);
    assert.deepEqual(consumer.texts, ['a', 'b', 'fleeting', 'c']);
    await consumer.acknowledge('b', { first: 'only' });
    const back = await afterRestart(rig);
    await back.send(TOPIC, 'd');
    assert.deepEqual((await back.consume(TOPIC, DURABLE)).texts, ['a', 'c', 'd']);
  },
);

scenario('the key is the client id and the name', {}, async (client, rig) => {
  await subscribeAndLeave(client, TOPIC);
  await client.send(TOPIC, 'a');
  assert.deepEqual((await (await rig.connect('other')).consume(TOPIC, DURABLE)).texts, []);
  assert.deepEqual((await client.consume(TOPIC, { durableName: 'e' })).texts, []);
  await client.crash();
  assert.deepEqual((await (await rig.connect('main')).consume(TOPIC, DURABLE)).texts, ['a']);
});

scenario('its selector and noLocal are stored, and apply while it is away', {}, async (client, rig) => {
  const options = { ...DURABLE, selector: RED, noLocal: true };
  await subscribeAndLeave(client, TOPIC, options);
  const back = await afterRestart(rig);
  const other = await back.rig.connect();
  await back.send(TOPIC, 'own', colored('red'));
  for (const color of ['red', 'blue']) await other.send(TOPIC, color, colored(color));
  assert.equal(backlogOf(back.rig, TOPIC).waiting, 1);
  assert.deepEqual((await (await afterRestart(back.rig)).consume(TOPIC, options)).texts, ['red']);
});

scenario(
  'a wildcard covers topics that come later: while it is active, away, and after a restart',
  {},
  async (client, rig) => {
    await client.send('topic://W.old', 'too early');
    const consumer = await client.consume('topic://W.>', DURABLE);
    for (const name of ['old', 'active']) await client.send(`topic://W.${name}`, name);
    assert.deepEqual(consumer.texts, ['old', 'active']);
    await consumer.close();
    await client.send('topic://W.away', 'away');
    await client.send('topic://X', 'elsewhere');
    const back = await afterRestart(rig);
    await back.send('topic://W.restarted', 'restarted');
    const texts = await drain(await back.consume('topic://W.>', { ...DURABLE, prefetch: 1 }));
    assert.deepEqual(texts.toSorted(), ['active', 'away', 'old', 'restarted']);
  },
);

for (const [change, destination, options] of [
  ['topic', 'topic://*', {}],
  ['selector', TOPIC, { selector: RED }],
  ['noLocal', TOPIC, { noLocal: true }],
] as const) {
  scenario(`a different ${change} deletes the backlog and starts anew`, {}, async (client, rig) => {
    const producer = await rig.connect();
    await subscribeAndLeave(client, TOPIC);
    await producer.send(TOPIC, 'old', colored('red'));
    await subscribeAndLeave(client, destination, options);
    await producer.send(TOPIC, 'new', colored('red'));
    assert.deepEqual((await (await afterRestart(rig)).consume(destination, { ...DURABLE, ...options })).texts, ['new']);
  });
}

scenario(
  'an active subscription cannot be taken, changed or deleted, nor an unknown one deleted',
  {},
  async (client, rig) => {
    const consumer = await client.consume(TOPIC, DURABLE);
    await assert.rejects(client.consume(TOPIC, DURABLE), { code: 'subscription-in-use' });
    await assert.rejects(client.consume('topic://other', DURABLE), { code: 'subscription-in-use' });
    await assert.rejects(unsubscribe(client), { code: 'subscription-in-use' });
    await assert.rejects(unsubscribe(client, 'unknown'), { code: 'subscription-missing' });
    await assert.rejects(client.consume(QUEUE, { durableName: 'e' }), { code: 'destination-invalid' });
    await client.send(TOPIC, 'a');
    assert.deepEqual(consumer.texts, ['a']);
    await consumer.close();
    await assert.rejects(client.consume(TOPIC, { ...DURABLE, selector: '= =' }), { code: 'selector-invalid' });
    assert.equal(backlogOf(rig, TOPIC).waiting, 1);
    await unsubscribe(client);
    await assert.rejects(unsubscribe(await afterRestart(rig)), { code: 'subscription-missing' });
  },
);

scenario('a message is stored once, until the last subscription has let go of it', {}, async (client, rig) => {
  const stored = async () => {
    while (await rig.store.runMaintenance());
    const { destinations } = await rig.store.catalog();
    return destinations.flatMap(({ lanes }) => lanes).reduce((sum, { depth }) => sum + depth, 0);
  };
  for (const durableName of ['d', 'e', 'f']) await subscribeAndLeave(client, TOPIC, { durableName });
  await client.send(TOPIC, numbers(0, 5));
  await drain(await client.consume(TOPIC, DURABLE));
  assert.equal(await stored(), 5);
  await (await client.consume(TOPIC, { durableName: 'e' })).acknowledge('2');
  await unsubscribe(client, 'f');
  assert.equal(await stored(), 2);
});

for (const [period, expected] of [
  [500, ['stale']],
  [0, []],
] as const) {
  scenario(
    `expireMessagesPeriod="${period}" for a subscription that is away, after a restart`,
    policy(`expireMessagesPeriod="${period}"`),
    async (client, rig) => {
      await subscribeAndLeave(client, TOPIC);
      await client.send(TOPIC, 'fresh');
      await client.send(TOPIC, 'stale', expiringIn(rig, 700));
      const back = await afterRestart(rig);
      const deadLetters = await back.consume(DLQ);
      await back.rig.advance(999);
      assert.deepEqual(deadLetters.texts, []);
      await back.rig.advance(100);
      assert.deepEqual(deadLetters.texts, expected);
      assert.deepEqual([(await back.consume(TOPIC, DURABLE)).texts, deadLetters.texts], [['fresh'], ['stale']]);
    },
  );
}

scenario(
  'a subscription that is away too long is deleted at the next check',
  { attributes: 'offlineDurableSubscriberTimeout="1000" offlineDurableSubscriberTaskSchedule="300"' },
  async (client, rig) => {
    const names = async () => (await rig.store.catalog()).subscriptions.map(({ name }) => name).toSorted();
    await client.consume(TOPIC, { durableName: 'active' });
    for (const durableName of ['gone', 'visited']) await subscribeAndLeave(client, TOPIC, { durableName });
    await rig.advance(1199);
    await subscribeAndLeave(client, TOPIC, { durableName: 'visited' });
    assert.deepEqual(await names(), ['active', 'gone', 'visited']);
    await rig.advance(1);
    assert.deepEqual(await names(), ['active', 'visited']);
    const restarted = await rig.restart();
    await restarted.advance(1200);
    assert.deepEqual(await names(), []);
  },
);

scenario(
  'without keepDurableSubsActive, only persistent messages are collected while away',
  { attributes: 'keepDurableSubsActive="false"' },
  async (client, rig) => {
    await subscribeAndLeave(client, TOPIC);
    await client.send(TOPIC, 'missed', { persistent: false });
    await client.send(TOPIC, 'kept');
    const consumer = await client.consume(TOPIC, DURABLE);
    await client.send(TOPIC, 'live', { persistent: false });
    assert.deepEqual([consumer.texts, backlogOf(rig, TOPIC).dropped.offline], [['kept', 'live'], 1]);
  },
);

scenario(
  'rejectDurableConsumers refuses them and no others',
  { attributes: 'rejectDurableConsumers="true"' },
  async (client) => {
    await assert.rejects(client.consume(TOPIC, DURABLE), { code: 'unsupported' });
    const plain = await client.consume(TOPIC);
    await client.send(TOPIC, 'a');
    assert.deepEqual(plain.texts, ['a']);
  },
);
