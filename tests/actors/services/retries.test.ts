import assert from 'node:assert/strict';
import { numbers, type Consumer } from '../client.js';
import {
  afterRestart,
  redeliveryCounts,
  DLQ,
  connectConsumer,
  poison,
  QUEUE,
  scenario,
  TOPIC,
} from '../consuming/support.js';
import { contentsOf, propertyOf, replyQueueOf, SCHEDULING } from './support.js';

function retrying(policy: string, plugin = '') {
  const entries = `<redeliveryPolicyEntries><redeliveryPolicy ${policy}/></redeliveryPolicyEntries>`;
  const map = `<redeliveryPolicyMap><redeliveryPolicyMap>${entries}</redeliveryPolicyMap></redeliveryPolicyMap>`;
  return {
    attributes: SCHEDULING,
    elements: `<plugins><redeliveryPlugin ${plugin}>${map}</redeliveryPlugin></plugins>`,
  };
}

function delaysOf({ received }: Consumer) {
  return received.flatMap((delivery) => Number(propertyOf(delivery, 'redeliveryDelay')) || []);
}

const BACK_OFF = 'useExponentialBackOff="true" backOffMultiplier="2" maximumRedeliveryDelay="5000"';

scenario(
  'poison comes back after growing delays with a growing count, and is then a dead letter',
  retrying(`queue="Q" maximumRedeliveries="4" ${BACK_OFF}`),
  async (client, rig) => {
    await client.send(QUEUE, 'bad');
    const consumer = await connectConsumer(rig, QUEUE);
    for (const delay of [1000, 2000, 4000, 5000]) {
      const before = consumer.received.length;
      await poison(consumer, 'bad');
      await rig.advance(delay - 1);
      assert.equal(consumer.received.length, before);
      await rig.advance(1);
    }
    await poison(consumer, 'bad');
    assert.deepEqual(
      [redeliveryCounts(consumer), delaysOf(consumer)],
      [
        [0, 1, 2, 3, 4],
        [1000, 2000, 4000, 5000],
      ],
    );
    assert.deepEqual(redeliveryCounts(await connectConsumer(rig, DLQ)), [0]);
  },
);

scenario(
  'a retry and its count survive a kill, and selectors see the count',
  retrying('queue=">"'),
  async (client, rig) => {
    await client.send(QUEUE, 'bad');
    await poison(await client.consume(QUEUE), 'bad');
    const again = await afterRestart(rig, { now: rig.now + 1000 });
    assert.deepEqual((await again.consume(QUEUE, { selector: 'JMSXDeliveryCount = 2 AND JMSRedelivered' })).texts, [
      'bad',
    ]);
  },
);

scenario(
  'a durable subscriber gets its own retry, and no other subscriber does',
  retrying('topic=">"'),
  async (client, rig) => {
    const failing = await connectConsumer(rig, TOPIC, { durableName: 'd' });
    const others = [await connectConsumer(rig, TOPIC, { durableName: 'd' }), await connectConsumer(rig, TOPIC)];
    await client.send(TOPIC, 'm');
    await poison(failing, 'm');
    await rig.advance(1000);
    assert.deepEqual([failing, ...others].map(redeliveryCounts), [[0, 1], [0], [0]]);
  },
);

scenario(
  'collision avoidance scatters the delays within its range',
  retrying('queue=">" useCollisionAvoidance="true" collisionAvoidancePercent="20"'),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 10));
    const consumer = await connectConsumer(rig, QUEUE);
    for (let round = 0; round < 2; round++) {
      for (const text of numbers(0, 10)) await poison(consumer, text);
      await rig.advance(2000);
    }
    const delays = delaysOf(consumer).slice(10);
    assert.ok(new Set(delays).size >= 8 && delays.every((delay) => delay >= 800 && delay <= 1200), String(delays));
  },
);

for (const [plugin, expected] of [
  ['', ['no policy', 'no tries left']],
  ['fallbackToDeadLetter="false"', ['no tries left']],
  ['sendToDlqIfMaxRetriesExceeded="false"', ['no policy']],
] as const) {
  scenario(
    `what is not retried, with <redeliveryPlugin ${plugin}>`,
    retrying('queue="Q" maximumRedeliveries="0"', plugin),
    async (client) => {
      await client.send('queue://OTHER', 'no policy');
      await client.send(QUEUE, 'no tries left');
      await poison(await client.consume('queue://OTHER'), 'no policy');
      await poison(await client.consume(QUEUE), 'no tries left');
      assert.deepEqual(await contentsOf(client, DLQ), [expected]);
    },
  );
}

for (const [attributes, expected] of [
  ['', []],
  ['dropAll="false" dropOnly="A B.[0-9]+"', ['AB']],
  ['dropAll="false" dropTemporaryQueues="false"', ['A', 'AB', 'B.1', 'temporary']],
] as const) {
  const elements = `<plugins><discardingDLQBrokerPlugin ${attributes} reportInterval="1"/></plugins>`;
  scenario(
    `the dead letters that <discardingDLQBrokerPlugin ${attributes}> leaves`,
    { elements },
    async (client, rig) => {
      for (const name of ['A', 'AB', 'B.1']) {
        await client.send(`queue://${name}`, name);
        await poison(await client.consume(`queue://${name}`), name);
      }
      const { replyTo, replies } = await replyQueueOf(client);
      await client.send(replyTo, 'temporary');
      await poison(replies, 'temporary');
      assert.deepEqual(await contentsOf(client, DLQ), [expected]);
      assert.equal(rig.logs.filter(({ text }) => text.includes('has dropped')).length, 4 - expected.length);
    },
  );
}
