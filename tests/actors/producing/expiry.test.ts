import assert from 'node:assert/strict';
import { numbers } from '../client.js';
import {
  afterRestart,
  backlogOf,
  DLQ,
  drain,
  expiringIn,
  connectConsumer,
  policy,
  QUEUE,
  reportOf,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from '../consuming/support.js';
import {
  BEGIN,
  COMMIT,
  destinationReport,
  fill,
  KB,
  withLimits,
  NO_USAGE,
  trySend,
  outcomeOf,
  TRANSIENT,
  usageOf,
} from './support.js';

const FIVE = 'memoryLimit="5 kb"';
const SWEEP = 'expireMessagesPeriod="500"';

for (const destination of [QUEUE, TOPIC] as const) {
  scenario(
    `a message that reaches ${destination} expired is accepted, and becomes a dead letter`,
    {},
    async (client, rig) => {
      const consumer = await connectConsumer(rig, destination);
      const expiration = rig.now - 1;
      await client.send(destination, 'stale', { expiration, sequence: 77 });
      await client.send(destination, 'dropped', { expiration, ...TRANSIENT });
      await client.send(destination, 'just in time', expiringIn(rig, 0));
      const deadLetters = await connectConsumer(rig, DLQ);
      assert.deepEqual(
        [consumer.texts, deadLetters.texts, destinationReport(rig, destination).dropped.expired],
        [['just in time'], ['stale'], 2],
      );
      const { envelope, properties } = deadLetters.find('stale').message;
      assert.deepEqual(
        [envelope.sequence, envelope.expiration, envelope.headers.originalDestination],
        [77, 0, destination],
      );
      assert.equal(properties.get('originalExpiration')?.value, BigInt(expiration));
      const cause = properties.get('dlqDeliveryFailureCause');
      assert.ok(cause?.type === 'string' && cause.value.includes('Expired'));
    },
  );
}

scenario('such a send is confirmed only when its dead letter is stored', {}, async (client, rig) => {
  await client.send(QUEUE, 'makes the queue');
  rig.isStoreHeld = true;
  const answer = await trySend(client, QUEUE, 'stale', expiringIn(rig, -1));
  assert.equal(outcomeOf(answer), 'waiting');
  rig.isStoreHeld = false;
  await rig.settle();
  assert.deepEqual([outcomeOf(answer), (await (await afterRestart(rig)).consume(DLQ)).texts], ['accepted', ['stale']]);
});

for (const setting of ['', 'sendFailIfNoSpace="true"']) {
  scenario(
    `an expired message needs no room, nor waits behind others ${setting}`,
    withLimits({ policy: `${FIVE} ${setting}`, cursor: 'vm' }),
    async (client, rig) => {
      await fill(client, QUEUE);
      assert.equal(outcomeOf(await trySend(await rig.connect(), QUEUE, 'stale', expiringIn(rig, -1))), 'accepted');
    },
  );
}

scenario(
  'expired messages count in a transaction, and so cannot pile up',
  withLimits({ policy: FIVE }),
  async (client) => {
    await client.call(BEGIN);
    const { accepted } = await fill(client, QUEUE, { transaction: 'tx', ...expiringIn(client.rig, -1) });
    assert.equal(accepted, 5);
  },
);

scenario('a message may expire before its commit', {}, async (client, rig) => {
  await client.call(BEGIN);
  await client.send(QUEUE, 'stale', { transaction: 'tx', ...expiringIn(rig, 10) });
  await client.send(QUEUE, 'fresh', { transaction: 'tx' });
  await rig.advance(11);
  await client.call(COMMIT);
  assert.deepEqual(
    [(await connectConsumer(rig, QUEUE)).texts, (await connectConsumer(rig, DLQ)).texts],
    [['fresh'], ['stale']],
  );
});

scenario(
  'a send that expires while it is blocked is answered as a success',
  withLimits({ policy: FIVE, cursor: 'vm' }),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 5));
    const blockedSend = await trySend(client, QUEUE, 'stale', expiringIn(rig, 100));
    await rig.advance(200);
    assert.deepEqual(
      [outcomeOf(blockedSend), await drain(await connectConsumer(rig, QUEUE)), (await connectConsumer(rig, DLQ)).texts],
      ['accepted', numbers(0, 5), ['stale']],
    );
  },
);

scenario(
  'with no sweep, an expired message waits until dispatch finds it',
  policy('expireMessagesPeriod="0"'),
  async (client, rig) => {
    await client.send(QUEUE, 'stale', expiringIn(rig, 10));
    await client.send(QUEUE, 'fresh');
    await rig.advance(100_000);
    assert.equal(backlogOf(rig, QUEUE).waiting, 2);
    assert.deepEqual((await connectConsumer(rig, QUEUE, { browser: true })).texts, ['fresh']);
    assert.deepEqual(
      [(await connectConsumer(rig, QUEUE)).texts, (await connectConsumer(rig, DLQ)).texts],
      [['fresh'], ['stale']],
    );
  },
);

scenario('the sweep comes every 30 s by default, and again for what expires later', {}, async (client, rig) => {
  await client.send(QUEUE, 'soon', expiringIn(rig, 10));
  await client.send(QUEUE, 'later', expiringIn(rig, 70_000));
  const waiting = [];
  for (const milliseconds of [29_999, 1, 59_999, 1]) {
    await rig.advance(milliseconds);
    waiting.push(backlogOf(rig, QUEUE).waiting);
  }
  assert.deepEqual(waiting, [2, 1, 1, 0]);
});

for (const persistent of [true, false]) {
  scenario(
    `the sweep covers the whole backlog, with memory over its limit (persistent: ${persistent})`,
    withLimits({ memory: '200 kb', policy: SWEEP }),
    async (client, rig) => {
      await client.send(QUEUE, numbers(0, 450), { persistent });
      await client.send(QUEUE, numbers(450, 900), { persistent, ...expiringIn(rig, 100) });
      await client.call({ kind: 'createDestination', destination: 'temp-queue://hoard' });
      await client.send('temp-queue://hoard', 'x'.repeat(300 * KB));
      await rig.advance(500);
      const { waiting, dropped } = backlogOf(rig, QUEUE);
      assert.deepEqual([waiting, dropped.expired], [450, 450]);
      assert.deepEqual(await drain(await connectConsumer(rig, DLQ)), persistent ? numbers(450, 900) : []);
      assert.deepEqual(await drain(await connectConsumer(rig, QUEUE)), numbers(0, 450));
    },
  );
}

for (const [name, subscribe] of [
  ['a queue', null],
  ['a durable subscription', 'durable'],
  ['a stuck subscriber', 'plain'],
] as const) {
  scenario(
    `the sweep of ${name} makes room for a blocked producer`,
    withLimits({ policy: `${FIVE} ${SWEEP}`, cursor: 'vm' }),
    async (client, rig) => {
      const destination = subscribe === null ? QUEUE : TOPIC;
      if (subscribe === 'durable') await subscribeAndLeave(client, TOPIC);
      if (subscribe === 'plain') await connectConsumer(rig, TOPIC, { prefetch: 0 });
      await client.send(destination, numbers(0, 5), { ...TRANSIENT, ...expiringIn(rig, 100) });
      const blockedSend = await trySend(client, destination, 'fresh', TRANSIENT);
      await rig.advance(499);
      assert.equal(outcomeOf(blockedSend), 'waiting');
      await rig.advance(11);
      assert.equal(outcomeOf(blockedSend), 'accepted');
    },
  );
}

scenario(
  "the sweep empties a stuck subscriber's overflow files",
  withLimits({ memory: '10 kb', policy: SWEEP }),
  async (client, rig) => {
    const stuck = await connectConsumer(rig, TOPIC, { prefetch: 1 });
    await client.send(TOPIC, numbers(0, 1100), { ...TRANSIENT, ...expiringIn(rig, 100) });
    await rig.advance(200);
    await client.send(TOPIC, 'fresh', TRANSIENT);
    await rig.advance(300);
    assert.deepEqual([reportOf(stuck).discarded, await drain(stuck), usageOf(rig)], [1099, ['0', 'fresh'], NO_USAGE]);
  },
);

scenario(
  'a message that a consumer has is left to its client, which reports it',
  policy(SWEEP),
  async (client, rig) => {
    await client.send(QUEUE, ['reported', 'returned'], expiringIn(rig, 100));
    const [consumer, deadLetters] = [await connectConsumer(rig, QUEUE), await connectConsumer(rig, DLQ)];
    await rig.advance(2000);
    assert.equal(deadLetters.received.length, 0);
    await consumer.acknowledge('reported', { verdict: 'expired' });
    await consumer.close();
    await rig.advance(500);
    assert.deepEqual(deadLetters.texts, ['reported', 'returned']);
  },
);
