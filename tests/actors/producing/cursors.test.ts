import assert from 'node:assert/strict';
import { numbers } from '../client.js';
import {
  afterRestart,
  backlogOf,
  drain,
  connectConsumer,
  QUEUE,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from '../consuming/support.js';
import type { RigOptions } from '../rig.js';
import { fill, KB, withLimits, limitsMetAt, NO_USAGE, trySend, outcomeOf, TRANSIENT, usageOf } from './support.js';

const TEN = 'memoryLimit="10 kb"';

for (const cursor of ['store', 'file'] as const) {
  for (const [whose, limits] of [
    ['its own', { policy: TEN }],
    ["the broker's", { memory: '10 kb' }],
  ] as const) {
    const options = withLimits({ ...limits, cursor });
    scenario(
      `a queue's ${cursor} cursor spills at 70% of ${whose} limit, and gives the space back`,
      options,
      async (client, rig) => {
        await client.send(QUEUE, numbers(0, 6), TRANSIENT);
        assert.equal(usageOf(rig).temp, 0);
        await client.send(QUEUE, '6', TRANSIENT);
        assert.ok(usageOf(rig).temp > 0);
        await client.send(QUEUE, numbers(7, 100), TRANSIENT);
        const { temp, memory, store } = usageOf(rig);
        assert.ok(memory < 7 * KB && store === 0 && backlogOf(rig, QUEUE).spilled > 90);
        const consumer = await connectConsumer(rig, QUEUE, { prefetch: 50 });
        await consumer.acknowledge('49');
        assert.ok(usageOf(rig).temp < temp * 0.6);
        assert.deepEqual([await drain(consumer), usageOf(rig), rig.logs], [numbers(0, 100), NO_USAGE, []]);
      },
    );
  }

  scenario(
    `a ${cursor} cursor leaves persistent messages in the store, and never blocks`,
    withLimits({ policy: TEN, cursor }),
    async (client, rig) => {
      const consumer = await connectConsumer(rig, QUEUE);
      await client.send(QUEUE, numbers(0, 100));
      assert.ok(rig.memoryBytes < 10 * KB && usageOf(rig).temp === 0);
      assert.deepEqual([await drain(consumer), usageOf(rig), rig.logs], [numbers(0, 100), NO_USAGE, []]);
    },
  );

  scenario(
    `a durable subscription's ${cursor} cursor holds both modes on disk, in order`,
    withLimits({ memory: '10 kb', cursor }),
    async (client, rig) => {
      await subscribeAndLeave(client, TOPIC);
      for (const text of numbers(0, 60)) await client.send(TOPIC, text, { persistent: rig.random(2) === 0 });
      const { memory, store, temp } = usageOf(rig);
      assert.ok(memory < 7 * KB && store > 0 && temp > 0);
      const texts = await drain(await client.consume(TOPIC, { durableName: 'd', prefetch: 3 }));
      assert.deepEqual([texts, usageOf(rig)], [numbers(0, 60), NO_USAGE]);
    },
  );
}

scenario("stored messages do not fill a topic's memoryLimit", withLimits({ policy: TEN }), async (client, rig) => {
  const consumer = await client.consume(TOPIC, { durableName: 'd', prefetch: 20 });
  await client.send(TOPIC, numbers(0, 100));
  assert.deepEqual([await drain(consumer), rig.logs], [numbers(0, 100), []]);
});

scenario(
  "a subscriber's file cursor spills at the broker's mark",
  withLimits({ memory: '100 kb' }),
  async (client, rig) => {
    const [slow, quick] = [await connectConsumer(rig, TOPIC, { prefetch: 2 }), await connectConsumer(rig, TOPIC)];
    await client.send(TOPIC, numbers(0, 300), TRANSIENT);
    assert.ok(usageOf(rig).temp > 0 && rig.memoryBytes < 100 * KB);
    assert.deepEqual([quick.texts, await drain(slow), usageOf(rig)], [numbers(0, 300), numbers(0, 300), NO_USAGE]);
  },
);

scenario(
  'so a topic with a small memoryLimit blocks before it spills',
  withLimits({ policy: TEN }),
  async (client, rig) => {
    await connectConsumer(rig, TOPIC, { prefetch: 1 });
    const { accepted } = await fill(client, TOPIC, TRANSIENT);
    await rig.advance(2000);
    assert.deepEqual([accepted, usageOf(rig).temp], [11, 0]);
  },
);

scenario(
  'cursorMemoryHighWaterMark sets the level at which a backlog spills',
  withLimits({ policy: `${TEN} cursorMemoryHighWaterMark="30"` }),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 2), TRANSIENT);
    assert.equal(usageOf(rig).temp, 0);
    await client.send(QUEUE, '2', TRANSIENT);
    assert.ok(usageOf(rig).temp > 0);
  },
);

scenario(
  'a mark of 100 still never blocks',
  withLimits({ policy: `${TEN} cursorMemoryHighWaterMark="100"` }),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 50), TRANSIENT);
    await client.send(QUEUE, numbers(50, 100));
    assert.deepEqual(await drain(await connectConsumer(rig, QUEUE)), numbers(0, 100));
  },
);

const ALL_IN_MEMORY: [string, RigOptions][] = [
  ['a VM cursor', withLimits({ policy: TEN, cursor: 'vm' })],
  ['a mark above 100', withLimits({ policy: `${TEN} cursorMemoryHighWaterMark="101"` })],
  ['a broker that is not persistent', { ...withLimits({ policy: TEN }), attributes: 'persistent="false"' }],
];
for (const [name, options] of ALL_IN_MEMORY) {
  for (const persistent of [true, false]) {
    scenario(`${name} keeps all in memory, and blocks (persistent: ${persistent})`, options, async (client, rig) => {
      await subscribeAndLeave(client, TOPIC);
      for (const destination of [QUEUE, TOPIC] as const)
        assert.equal((await fill(client, destination, { persistent })).accepted, 10);
      await rig.advance(2000);
      assert.deepEqual(
        [limitsMetAt(rig, QUEUE), limitsMetAt(rig, TOPIC), usageOf(rig).temp],
        [['memoryLimit'], ['memoryLimit'], 0],
      );
    });
  }
}

scenario(
  'a temporary queue has a VM cursor, whatever its policy',
  withLimits({ policy: TEN, cursor: 'file' }),
  async (client, rig) => {
    await client.call({ kind: 'createDestination', destination: 'temp-queue://t' });
    const { accepted } = await fill(client, 'temp-queue://t');
    assert.deepEqual([accepted, usageOf(rig).store, usageOf(rig).temp], [10, 0, 0]);
  },
);

scenario(
  'a VM cursor is as full after a restart as before, and then empties',
  withLimits({ policy: TEN, cursor: 'vm' }),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 10));
    const restarted = await afterRestart(rig);
    assert.equal(outcomeOf(await trySend(restarted, QUEUE, '10')), 'waiting');
    assert.deepEqual([await drain(await restarted.consume(QUEUE)), usageOf(restarted.rig)], [numbers(0, 11), NO_USAGE]);
  },
);

scenario(
  'an idle backlog gives way when others need the memory',
  withLimits({ memory: '20 kb' }),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 12), TRANSIENT);
    await client.call({ kind: 'createDestination', destination: 'temp-queue://t' });
    const { accepted, last } = await fill(client, 'temp-queue://t');
    await rig.advance(1020);
    assert.deepEqual([accepted, outcomeOf(last), backlogOf(rig, QUEUE).spilled], [8, 'accepted', 12]);
  },
);

scenario(
  'non-persistent messages that consumers hold stay in memory',
  withLimits({ policy: TEN }),
  async (client, rig) => {
    await connectConsumer(rig, QUEUE);
    await client.send(QUEUE, numbers(0, 6), TRANSIENT);
    await rig.advance(2000);
    assert.deepEqual([backlogOf(rig, QUEUE).inFlight, Math.floor(rig.memoryBytes / KB)], [6, 6]);
  },
);

scenario(
  'overflow goes with its queue, its subscriber or its subscription',
  withLimits({ memory: '10 kb' }),
  async (client, rig) => {
    const subscriber = await connectConsumer(rig, TOPIC, { prefetch: 1 });
    await subscribeAndLeave(client, TOPIC);
    for (const destination of [QUEUE, TOPIC] as const) await client.send(destination, numbers(0, 100), TRANSIENT);
    for (const end of [
      () => client.call({ kind: 'deleteDestination', destination: QUEUE }),
      () => subscriber.close(),
      () => client.call({ kind: 'deleteSubscription', name: 'd' }),
    ]) {
      const { temp } = usageOf(rig);
      await end();
      assert.ok(usageOf(rig).temp < temp);
    }
    assert.deepEqual(usageOf(rig), NO_USAGE);
  },
);

scenario(
  'a restart loses what was in overflow files, and keeps what was stored',
  withLimits({ policy: TEN, cursor: 'file' }),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 30));
    await client.send(QUEUE, numbers(30, 60), TRANSIENT);
    assert.deepEqual(await drain(await (await afterRestart(rig)).consume(QUEUE)), numbers(0, 30));
  },
);

for (const persistent of [true, false]) {
  scenario(
    `what comes back from memory does not overtake what comes back from disk (persistent: ${persistent})`,
    withLimits({ policy: TEN }),
    async (client, rig) => {
      await client.send(QUEUE, numbers(0, 30), { persistent });
      const first = await connectConsumer(rig, QUEUE, { prefetch: 30 });
      await first.acknowledge('9');
      const second = await connectConsumer(rig, QUEUE, { priority: 1 });
      await client.send(QUEUE, '30', { persistent });
      await first.client.call({ kind: 'setPrefetch', consumer: first, prefetch: 1 });
      await second.close();
      await first.close();
      assert.deepEqual(await drain(await connectConsumer(rig, QUEUE)), numbers(10, 31));
    },
  );
}

for (const destination of [QUEUE, TOPIC] as const) {
  scenario(
    `a pull that does not wait still gets what ${destination} has on disk`,
    withLimits({ memory: '10 kb' }),
    async (client, rig) => {
      const consumer = await connectConsumer(rig, destination, { prefetch: 0 });
      await client.send(destination, numbers(0, 20), TRANSIENT);
      for (let pulls = 0; pulls < 21; pulls++) await consumer.pull(-1);
      assert.deepEqual([consumer.texts, consumer.emptyDispatches], [numbers(0, 20), 1]);
    },
  );
}
