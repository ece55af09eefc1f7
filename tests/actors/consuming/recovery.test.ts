import assert from 'node:assert/strict';
import { MESSAGE_OVERHEAD_BYTES } from '../../../model/message/message.js';
import { Consumer, numbers } from '../client.js';
import { afterRestart, colored, drain, expiringIn, connectConsumer, policy, scenario, TOPIC } from './support.js';

const RETROACTIVE = { retroactive: true };

function recovering(element: string, attributes = '') {
  return policy(attributes, `<subscriptionRecoveryPolicy>${element}</subscriptionRecoveryPolicy>`);
}

const KEEPS_ALL = '<fixedCountSubscriptionRecoveryPolicy maximumSize="1000"/>';

for (const [kind, options] of [
  ['a subscriber', {}],
  ['a durable subscriber', { durableName: 'd' }],
] as const) {
  for (const [element, kept] of [
    ['<noSubscriptionRecoveryPolicy/>', 0],
    ['<lastImageSubscriptionRecoveryPolicy/>', 1],
    ['<fixedCountSubscriptionRecoveryPolicy maximumSize="3"/>', 3],
    [`<fixedSizedSubscriptionRecoveryPolicy maximumSize="${4.5 * MESSAGE_OVERHEAD_BYTES}"/>`, 4],
    ['<timedSubscriptionRecoveryPolicy recoverDuration="250"/>', 2],
  ] as const) {
    scenario(`${element} replays ${kept} of each topic to ${kind}`, recovering(element), async (client, rig) => {
      for (const n of numbers(0, 6)) {
        for (const name of ['a', 'b'])
          await client.send(`topic://W.${name}`, name + n, { ...colored(name), persistent: Number(n) % 2 === 0 });
        await rig.advance(100);
      }
      const past = (name: string) => numbers(6 - kept, 6).map((n) => name + n);
      const one = await connectConsumer(rig, 'topic://W.a', { ...options, ...RETROACTIVE, prefetch: 1 });
      const all = await connectConsumer(rig, 'topic://W.*', { ...options, ...RETROACTIVE });
      const picky = await connectConsumer(rig, 'topic://W.*', { ...options, ...RETROACTIVE, selector: "color = 'b'" });
      const ordinary = await connectConsumer(rig, 'topic://W.a', options);
      await client.send('topic://W.a', 'live');
      assert.deepEqual(await drain(one), [...past('a'), 'live']);
      assert.deepEqual(all.texts.toSorted(), [...past('a'), ...past('b'), 'live']);
      assert.deepEqual([picky.texts, ordinary.texts], [past('b'), ['live']]);
    });
  }

  for (const destination of [TOPIC, 'topic://*'] as const) {
    scenario(
      `for ${kind} of ${destination}, the replay joins the live stream with no gap or duplicate`,
      recovering(KEEPS_ALL),
      async (client, rig) => {
        const consumers = [];
        const readers = [];
        for (let count = 0; count < 12; count++) readers.push(await rig.connect());
        for (const [index, text] of numbers(0, 96).entries()) {
          client.submitOneWay(client.sendOf(TOPIC, text, { persistent: rig.random(3) > 0 }));
          const reader = index % 8 === 0 ? readers.pop() : undefined;
          if (reader) {
            const consumer = new Consumer(reader, [destination], { ...options, ...RETROACTIVE });
            reader.submitOneWay({ kind: 'addConsumer', consumer, options: consumer.options });
            consumers.push(consumer);
          }
          for (let steps = rig.random(12); steps > 0; steps--) await rig.step();
        }
        await rig.settle();
        for (const consumer of consumers) assert.deepEqual(consumer.texts, numbers(0, 96));
      },
    );
  }

  scenario(
    `alwaysRetroactive replays to ${kind} that did not ask, but nothing that has expired`,
    recovering(KEEPS_ALL, 'alwaysRetroactive="true"'),
    async (client, rig) => {
      await client.send(TOPIC, 'stale', expiringIn(rig, 5));
      await client.send(TOPIC, 'fresh');
      await rig.advance(10);
      assert.deepEqual((await connectConsumer(rig, TOPIC, options)).texts, ['fresh']);
    },
  );
}

for (const keepsActive of [true, false]) {
  scenario(
    `a durable subscription gets its replay once, with keepDurableSubsActive="${keepsActive}"`,
    { ...recovering(KEEPS_ALL), attributes: `keepDurableSubsActive="${keepsActive}"` },
    async (client) => {
      const options = { ...RETROACTIVE, durableName: 'd' };
      await client.send(TOPIC, 'a');
      await client.send(TOPIC, 'b', { persistent: false });
      const consumer = await client.consume(TOPIC, options);
      assert.deepEqual(await drain(consumer), ['a', 'b']);
      await consumer.close();
      assert.deepEqual((await client.consume(TOPIC, options)).texts, []);
    },
  );
}

scenario('nothing is kept by default', {}, async (client) => {
  await client.send(TOPIC, 'a');
  assert.deepEqual((await client.consume(TOPIC, RETROACTIVE)).texts, []);
});

scenario(
  'nothing is kept for temporary or advisory topics, or over a restart',
  recovering(KEEPS_ALL),
  async (client, rig) => {
    await client.call({ kind: 'createDestination', destination: 'temp-topic://x' });
    for (const destination of ['temp-topic://x', 'topic://ActiveMQ.Advisory.X'] as const) {
      await client.send(destination, 'a');
      assert.deepEqual((await client.consume(destination, RETROACTIVE)).texts, []);
    }
    await client.send(TOPIC, 'a');
    assert.deepEqual((await (await afterRestart(rig)).consume(TOPIC, RETROACTIVE)).texts, []);
  },
);

scenario(
  "noLocal skips the connection's own messages, replayed or live",
  recovering(KEEPS_ALL),
  async (client, rig) => {
    const other = await rig.connect();
    const sendBoth = async () => {
      await client.send(TOPIC, 'own');
      await other.send(TOPIC, 'other');
    };
    await sendBoth();
    const consumer = await client.consume(TOPIC, { ...RETROACTIVE, noLocal: true });
    await sendBoth();
    assert.deepEqual(consumer.texts, ['other', 'other']);
  },
);

scenario(
  'a quiet topic gives back the memory of a timed buffer',
  recovering('<timedSubscriptionRecoveryPolicy recoverDuration="2000"/>'),
  async (client, rig) => {
    await client.send(TOPIC, 'a');
    assert.ok(rig.memoryBytes > 0);
    await rig.advance(4000);
    assert.equal(rig.memoryBytes, 0);
  },
);
