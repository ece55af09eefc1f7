import assert from 'node:assert/strict';
import { numbers } from '../client.js';
import {
  expiringIn,
  connectConsumer,
  poison,
  policy,
  QUEUE,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from '../consuming/support.js';
import { TRANSIENT } from '../producing/support.js';
import type { Rig } from '../rig.js';

const MINUTE_MS = 60_000;

function evictingBeyond(limit: number) {
  const strategy = `<constantPendingMessageLimitStrategy limit="${limit}"/>`;
  return policy('', `<pendingMessageLimitStrategy>${strategy}</pendingMessageLimitStrategy>`);
}

function dropsLogged({ logs }: Rig) {
  return logs.map(({ level, fields }) => [level, fields?.reason, fields?.destination, fields?.count].join(' '));
}

for (const limit of [0, 4]) {
  scenario(
    `evictions beyond ${limit} are logged at once, then once a minute`,
    evictingBeyond(limit),
    async (client, rig) => {
      await (await rig.connect('slow')).consume(TOPIC, { prefetch: 1 });
      await client.send(TOPIC, numbers(0, 1 + limit + 100), TRANSIENT);
      assert.deepEqual([dropsLogged(rig), rig.logs[0]?.fields?.clientId], [['warn evicted topic://T 1'], 'slow']);
      await rig.advance(3 * MINUTE_MS);
      await client.send(TOPIC, 'after a quiet spell', TRANSIENT);
      assert.deepEqual(dropsLogged(rig).slice(1), ['warn evicted topic://T 99', 'warn evicted topic://T 1']);
    },
  );
}

scenario('drops at many destinations take few lines, which count them all', evictingBeyond(0), async (client, rig) => {
  await connectConsumer(rig, 'topic://T.>', { prefetch: 1 });
  for (const number of numbers(0, 101)) await client.send(`topic://T.${number}`, 'a', TRANSIENT);
  await rig.advance(3 * MINUTE_MS);
  assert.deepEqual([rig.logs.length, dropsLogged(rig).at(-1)], [21, 'warn evicted (others) 80']);
});

scenario('an expired or poisoned message is logged only if it makes no dead letter', {}, async (client, rig) => {
  for (const persistent of [true, false]) {
    assert.deepEqual(rig.logs, []);
    await client.send(QUEUE, 'late', { persistent, ...expiringIn(rig, -1) });
    await client.send(QUEUE, 'bad', { persistent });
    const consumer = await connectConsumer(rig, QUEUE);
    await poison(consumer, 'bad');
    await consumer.close();
  }
  assert.deepEqual(dropsLogged(rig), ['info expired queue://Q 1', 'warn poisoned queue://Q 1']);
});

scenario(
  'what an absent durable subscriber misses is logged',
  { attributes: 'keepDurableSubsActive="false"' },
  async (client, rig) => {
    await subscribeAndLeave(client, TOPIC);
    await client.send(TOPIC, 'kept');
    await client.send(TOPIC, 'missed', TRANSIENT);
    assert.deepEqual(dropsLogged(rig), ['info offline topic://T 1']);
  },
);
