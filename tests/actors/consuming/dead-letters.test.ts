import assert from 'node:assert/strict';
import { MAX_NAME_CHARACTERS } from '../../../model/destination/destination.js';
import { messageIdOf } from '../../../model/message/envelope.js';
import type { Rig } from '../rig.js';
import { contentsOf, propertyOf } from '../services/support.js';
import {
  afterRestart,
  backlogOf,
  colored,
  DLQ,
  expiringIn,
  connectConsumer,
  poison,
  policy,
  QUEUE,
  reportOf,
  scenario,
  TOPIC,
} from './support.js';

function strategy(element: string, others = '') {
  return policy('expireMessagesPeriod="100"', `<deadLetterStrategy>${element}</deadLetterStrategy>${others}`);
}

function destinationsOf(rig: Rig) {
  return [...(rig.systems[0]?.routes.keys() ?? [])].toSorted();
}

scenario(
  'a dead letter is a persistent copy that says where it came from and why',
  strategy('<sharedDeadLetterStrategy processNonPersistent="true"/>'),
  async (client, rig) => {
    const expiration = rig.now + 60_000;
    const options = { ...colored('red'), priority: 7, expiration, headers: { correlationId: 'c' } };
    await client.send(QUEUE, 'stored', options);
    await client.send(QUEUE, 'fleeting', { ...options, persistent: false });
    await (await client.consume(QUEUE)).close('unknown');
    const consumer = await client.consume(QUEUE);
    await consumer.acknowledge('fleeting', { verdict: 'poisoned', cause: 'it broke' });

    const back = await afterRestart(rig);
    assert.deepEqual((await back.consume(QUEUE)).texts, []);
    const deadLetters = await back.consume(DLQ);
    assert.deepEqual(deadLetters.texts, ['stored', 'fleeting']);
    for (const { text, message, redeliveries } of deadLetters.received) {
      const { envelope } = message;
      assert.equal(messageIdOf(envelope), messageIdOf(consumer.find(text).message.envelope));
      assert.deepEqual(
        [envelope.destination, envelope.persistent, envelope.priority, envelope.expiration, redeliveries],
        [DLQ, true, 7, 0, 0],
      );
      assert.deepEqual([envelope.headers.originalDestination, envelope.headers.correlationId], [QUEUE, 'c']);
      assert.deepEqual(Object.fromEntries([...message.properties].map(([name, { value }]) => [name, value])), {
        color: 'red',
        dlqDeliveryFailureCause: 'it broke',
        originalExpiration: BigInt(expiration),
        ...(text === 'fleeting' && { originalDeliveryMode: 'NON_PERSISTENT' }),
      });
    }
  },
);

scenario('a dead letter that was sent on and fails again names the place where it failed last', {}, async (client) => {
  await client.send(QUEUE, 'a', { headers: { originalDestination: 'queue://earlier' } });
  await poison(await client.consume(QUEUE), 'a');
  assert.equal((await client.consume(DLQ)).find('a').message.envelope.headers.originalDestination, QUEUE);
});

for (const [element, fromQueue, fromTopic] of [
  ['<sharedDeadLetterStrategy/>', DLQ, DLQ],
  [
    '<sharedDeadLetterStrategy><deadLetterQueue><queue physicalName="D"/></deadLetterQueue></sharedDeadLetterStrategy>',
    'queue://D',
    'queue://D',
  ],
  [
    '<sharedDeadLetterStrategy><deadLetterQueue><topic physicalName="D"/></deadLetterQueue></sharedDeadLetterStrategy>',
    'topic://D',
    'topic://D',
  ],
  ['<individualDeadLetterStrategy/>', 'queue://ActiveMQ.DLQ.Queue.Q', 'queue://ActiveMQ.DLQ.Topic.T'],
  [
    '<individualDeadLetterStrategy queuePrefix="a." queueSuffix=".b" topicPrefix="c." topicSuffix=".d" destinationPerDurableSubscriber="true"/>',
    'queue://a.Q.b',
    'queue://c.T.main:d.d',
  ],
  [
    '<individualDeadLetterStrategy useQueueForQueueMessages="false"/>',
    'topic://ActiveMQ.DLQ.Queue.Q',
    'queue://ActiveMQ.DLQ.Topic.T',
  ],
  [
    '<individualDeadLetterStrategy useQueueForTopicMessages="false"/>',
    'queue://ActiveMQ.DLQ.Queue.Q',
    'topic://ActiveMQ.DLQ.Topic.T',
  ],
] as const) {
  scenario(`dead letters go to ${fromQueue} and ${fromTopic}`, strategy(element), async (client, rig) => {
    const deadLetters = await connectConsumer(rig, [...new Set([fromQueue, fromTopic])]);
    for (const [destination, options] of [
      [QUEUE, {}],
      [TOPIC, { durableName: 'd' }],
    ] as const) {
      const consumer = await client.consume(destination, options);
      await client.send(destination, 'a');
      await poison(consumer, 'a');
    }
    assert.deepEqual(
      deadLetters.received.map(({ message }) => message.envelope.destination),
      [fromQueue, fromTopic],
    );
  });
}

for (const [attributes, expected] of [
  ['', ['poisoned', 'expired']],
  ['processExpired="false"', ['poisoned']],
  ['processNonPersistent="true"', ['poisoned', 'fleeting', 'expired']],
] as const) {
  for (const [element, target] of [
    ['sharedDeadLetterStrategy', DLQ],
    ['individualDeadLetterStrategy', `${DLQ}.Queue.Q`],
    ['discarding', DLQ],
  ] as const) {
    scenario(`what <${element} ${attributes}/> keeps`, strategy(`<${element} ${attributes}/>`), async (client, rig) => {
      await client.send(QUEUE, 'poisoned');
      await client.send(QUEUE, 'fleeting', { persistent: false });
      const consumer = await client.consume(QUEUE);
      await consumer.acknowledge('fleeting', { verdict: 'poisoned' });
      await consumer.close();
      await client.send(QUEUE, 'expired', expiringIn(rig, 10));
      await rig.advance(200);
      const { waiting, dropped } = backlogOf(rig, QUEUE);
      assert.deepEqual([waiting, dropped.poisoned, dropped.expired], [0, 2, 1]);
      assert.deepEqual((await client.consume(target)).texts, element === 'discarding' ? [] : expected);
    });
  }
}

for (const [element, target] of [
  ['<sharedDeadLetterStrategy expiration="500"/>', DLQ],
  ['<individualDeadLetterStrategy expiration="500"/>', `${DLQ}.Queue.Q`],
  ['<individualDeadLetterStrategy expiration="500" queuePrefix="" queueSuffix=".dead"/>', 'queue://Q.dead'],
] as const) {
  scenario(`a dead letter that expires in ${target} is gone for good`, strategy(element), async (client, rig) => {
    await client.send(QUEUE, 'a');
    await poison(await client.consume(QUEUE), 'a');
    const browser = await client.consume(target, { browser: true });
    assert.equal(browser.find('a').message.envelope.expiration, rig.now + 500);
    await rig.advance(5000);
    assert.deepEqual([backlogOf(rig, target).waiting, destinationsOf(rig)], [0, [QUEUE, target].toSorted()]);
  });
}

scenario(
  'a dead letter that fails again goes to the end of its queue, and is tried again after a pause',
  {},
  async (client, rig) => {
    for (const text of ['a', 'b']) await client.send(DLQ, text);
    await rig.advance(1);
    const consumer = await client.consume(DLQ, { prefetch: 1 });
    await poison(consumer, 'a');
    assert.deepEqual(consumer.texts, ['a', 'b']);
    await poison(consumer, 'b');
    assert.deepEqual([consumer.texts, backlogOf(rig, DLQ).waiting], [['a', 'b'], 2]);
    assert.deepEqual(await contentsOf(await (await rig.restart()).connect(), DLQ), [['a', 'b']]);
    await rig.advance(1000);
    assert.deepEqual(consumer.texts, ['a', 'b', 'a']);
  },
);

scenario(
  'a dead letter that fails again in an individual dead letter queue stays there, with its first cause',
  strategy('<individualDeadLetterStrategy queuePrefix="D."/>'),
  async (client) => {
    await client.send(QUEUE, 'a');
    await poison(await client.consume(QUEUE), 'a');
    const consumer = await client.consume('queue://D.Q');
    await consumer.acknowledge('a', { verdict: 'poisoned', first: 'only', cause: 'it broke again' });
    await consumer.close();
    const [deadLetter] = (await client.consume('queue://D.Q')).received;
    assert.deepEqual(
      [
        deadLetter?.message.envelope.headers.originalDestination,
        deadLetter?.redeliveries,
        propertyOf(deadLetter, 'dlqDeliveryFailureCause'),
      ],
      [QUEUE, 0, 'it broke'],
    );
  },
);

scenario(
  'a slow subscriber that also gets its own dead letters sets off no endless chain',
  strategy(
    '<individualDeadLetterStrategy useQueueForTopicMessages="false"/>',
    '<pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="1"/></pendingMessageLimitStrategy>',
  ),
  async (client, rig) => {
    await connectConsumer(rig, 'topic://>', { prefetch: 1 });
    for (const text of ['a', 'b', 'c']) client.submitOneWay(client.sendOf(TOPIC, text));
    for (let steps = 0; await rig.step(); steps++) assert.ok(steps < 2000, 'the broker never comes to rest');
    assert.deepEqual(destinationsOf(rig), ['topic://ActiveMQ.DLQ.Topic.T', TOPIC]);
  },
);

scenario(
  'each durable subscriber that poisons a message gets a dead letter, and a plain one none',
  {},
  async (client, rig) => {
    const plain = await connectConsumer(rig, TOPIC);
    const durables = [
      await connectConsumer(rig, TOPIC, { durableName: 'd' }),
      await connectConsumer(rig, TOPIC, { durableName: 'd' }),
    ];
    await client.send(TOPIC, 'a');
    for (const consumer of [plain, ...durables]) await poison(consumer, 'a');
    assert.deepEqual([(await client.consume(DLQ)).texts, reportOf(plain).dropped.poisoned], [['a', 'a'], 1]);
  },
);

scenario('a kill at any moment leaves a poisoned message in exactly one place', {}, async (client, rig) => {
  await client.send(QUEUE, 'a');
  const consumer = await client.consume(QUEUE);
  client.ask(consumer.acknowledgementOf('a', { verdict: 'poisoned' }));
  while (await rig.step()) {
    const { destinations } = await rig.store.catalog();
    assert.deepEqual(
      destinations.flatMap(({ lanes }) => lanes.map(({ depth }) => depth)),
      [1],
    );
  }
  assert.equal(backlogOf(rig, DLQ).waiting, 1);
});

scenario(
  "a subscription's long name is cut short in that of its dead letter queue, between two characters",
  strategy('<individualDeadLetterStrategy topicPrefix="" destinationPerDurableSubscriber="true"/>'),
  async (client, rig) => {
    const consumer = await client.consume(TOPIC, { durableName: '😀'.repeat(MAX_NAME_CHARACTERS) });
    await client.send(TOPIC, 'a');
    await poison(consumer, 'a');
    assert.deepEqual(destinationsOf(rig), [`queue://T.main:${'😀'.repeat(2045)}`, TOPIC]);
  },
);
