import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { ConsumerOptions } from '../../../actors/client.js';
import { numbers, type Consumer } from '../client.js';
import { Rig } from '../rig.js';
import {
  afterRestart,
  colored,
  drain,
  connectConsumer,
  policy,
  QUEUE,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from './support.js';

const RED = "color = 'red'";

function shares(consumers: Consumer[]) {
  return consumers.map(({ texts }) => texts.join(''));
}

const SPLITS: [name: string, attributes: string, consumers: Partial<ConsumerOptions>[], expected: string[]][] = [
  ['consumers take turns', '', [{}, {}, {}], ['03', '14', '25']],
  ['a full consumer is skipped', '', [{ prefetch: 1 }, {}, {}], ['0', '135', '24']],
  ['a browser takes no turn', '', [{ browser: true }, {}], ['', '012345']],
  [
    'strict order fills one consumer before the next',
    'strictOrderDispatch="true"',
    [{ prefetch: 4 }, {}, {}],
    ['0123', '45', ''],
  ],
  [
    'a higher priority is served until it is full',
    '',
    [{}, { priority: 5, prefetch: 2 }, { priority: 5, prefetch: 2 }],
    ['45', '02', '13'],
  ],
  ['priority can be turned off', 'useConsumerPriority="false"', [{}, { priority: 5 }], ['024', '135']],
  [
    'the first exclusive consumer beats any ordinary one',
    '',
    [{ priority: 9 }, { exclusive: true }, { exclusive: true }],
    ['', '012345', ''],
  ],
  ['what a full owner cannot take waits', '', [{ exclusive: true, prefetch: 2 }, {}], ['01', '']],
  ['what an owner does not select waits', '', [{ exclusive: true, selector: RED }, {}], ['', '']],
  [
    'a higher exclusive priority takes over',
    '',
    [{ exclusive: true }, { exclusive: true, priority: 1 }],
    ['', '012345'],
  ],
  [
    'priority 127 takes over from its equal',
    '',
    [
      { exclusive: true, priority: 127 },
      { exclusive: true, priority: 127 },
    ],
    ['', '012345'],
  ],
  ['a policy makes all consumers exclusive', 'allConsumersExclusiveByDefault="true"', [{}, {}], ['012345', '']],
];

for (const [name, attributes, options, expected] of SPLITS) {
  scenario(name, policy(attributes), async (client, rig) => {
    const consumers = [];
    for (const own of options) consumers.push(await connectConsumer(rig, QUEUE, own));
    await client.send(QUEUE, numbers(0, 6));
    assert.deepEqual(shares(consumers), expected);
  });
}

for (const destination of [QUEUE, 'queue://*'] as const) {
  scenario(
    `an exclusive owner's heir has the highest priority, then is the oldest (${destination})`,
    {},
    async (client, rig) => {
      const ordinary = await connectConsumer(rig, destination, { priority: 100 });
      await client.send(QUEUE, 'before');
      await ordinary.acknowledge('before');
      const exclusive = (priority: number) => connectConsumer(rig, destination, { exclusive: true, priority });
      const [owner, low, older, younger] = [
        await exclusive(9),
        await exclusive(1),
        await exclusive(5),
        await exclusive(5),
      ];
      await client.send(QUEUE, ['a', 'b']);
      const line = [owner, older, younger, low];
      for (const [index, consumer] of line.entries()) {
        assert.deepEqual(
          shares(line),
          line.map((_, place) => (place <= index ? 'ab' : '')),
        );
        await consumer.close();
      }
      assert.deepEqual(ordinary.texts, ['before', 'a', 'b']);
    },
  );
}

scenario('messages that nobody takes stay, and hide nothing behind them', {}, async (client, rig) => {
  await client.send(QUEUE, numbers(0, 2500), colored('blue'));
  await client.send(QUEUE, 'red', colored('red'));
  assert.deepEqual((await connectConsumer(rig, QUEUE, { selector: RED })).texts, ['red']);
  assert.deepEqual(await drain(await connectConsumer(rig, QUEUE)), numbers(0, 2500));
});

scenario('returned messages go first, and selectors see their delivery count', {}, async (client, rig) => {
  await client.send(QUEUE, numbers(0, 4));
  const first = await connectConsumer(rig, QUEUE, { prefetch: 2 });
  const second = await connectConsumer(rig, QUEUE, { selector: 'JMSRedelivered AND JMSXDeliveryCount = 2' });
  await first.close(first.find('0').dispatch);
  assert.deepEqual(second.texts, ['0']);
  await second.close();
  assert.deepEqual((await connectConsumer(rig, QUEUE)).texts, numbers(0, 4));
});

void test("one consumer's long search through the store holds up no other", async () => {
  const before = await Rig.start({ shards: 1 });
  await (await before.connect()).send(QUEUE, numbers(0, 300), { body: Buffer.alloc(100_000) });
  const rig = await before.restart(policy('consumersBeforeDispatchStarts="2"'));
  const picky = await connectConsumer(rig, QUEUE, { selector: RED, priority: 1 });
  // The plain consumer's socket stalls until the search is half done, so that it then needs pages of its own.
  const client = await rig.connect();
  const pagesSinceResuming: number[] = [];
  const read = rig.store.read.bind(rig.store);
  rig.store.read = (request) => {
    if (request.from > 150) client.congested = false;
    if (!client.congested) pagesSinceResuming.push(request.from);
    return read(request);
  };
  client.congested = true;
  const plain = await client.consume(QUEUE, { prefetch: 300 });
  assert.deepEqual([picky.received.length, plain.received.length], [0, 300]);
  assert.ok(
    pagesSinceResuming.slice(0, 5).some((from) => from < 150),
    `pages read: ${pagesSinceResuming.join(' ')}`,
  );
});

for (const [name, destination, options] of [
  ['a queue', QUEUE, {}],
  ['a durable subscriber', TOPIC, { durableName: 'd' }],
  ['a plain subscriber', TOPIC, {}],
] as const) {
  for (const isOn of [true, false]) {
    scenario(
      `prioritizedMessages="${isOn}" for ${name}`,
      policy(`prioritizedMessages="${isOn}"`),
      async (client, rig) => {
        const consumer = await connectConsumer(rig, destination, { ...options, prefetch: 1 });
        const sent = ['0a', '1a', '9a', '4a', '9b', '1b', '4b'];
        for (const [index, text] of sent.entries())
          await client.send(destination, text, { priority: Number(text[0]), persistent: index % 2 === 0 });
        assert.deepEqual(await drain(consumer), isOn ? ['0a', '9a', '9b', '4a', '4b', '1a', '1b'] : sent);
      },
    );
  }
}

scenario(
  'priority reaches to the end of a deep backlog, also after a restart',
  policy('prioritizedMessages="true"'),
  async (client, rig) => {
    await subscribeAndLeave(client, TOPIC);
    for (const destination of [QUEUE, TOPIC] as const) {
      await client.send(destination, numbers(0, 1100));
      await client.send(destination, 'urgent', { priority: 9 });
    }
    const back = await afterRestart(rig);
    assert.deepEqual((await back.consume(QUEUE, { prefetch: 2 })).texts, ['urgent', '0']);
    assert.deepEqual((await back.consume(TOPIC, { prefetch: 2, durableName: 'd' })).texts, ['urgent', '0']);
  },
);

scenario(
  'dispatch starts when enough consumers have come, and waits again once all have left',
  policy('consumersBeforeDispatchStarts="2"'),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 4));
    for (let round = 0; round < 2; round++) {
      const first = await connectConsumer(rig, QUEUE);
      await rig.advance(999);
      assert.deepEqual(first.texts, []);
      const second = await connectConsumer(rig, QUEUE);
      assert.deepEqual(shares([first, second]), ['02', '13']);
      await first.close();
      assert.equal(second.received.length, 4);
      await second.close();
    }
  },
);

for (const [attributes, wait] of [
  ['consumersBeforeDispatchStarts="3"', 1000],
  ['consumersBeforeDispatchStarts="3" timeBeforeDispatchStarts="5000"', 5000],
  ['timeBeforeDispatchStarts="200"', 200],
] as const) {
  scenario(`with ${attributes}, two consumers wait ${wait} ms`, policy(attributes), async (client, rig) => {
    await client.send(QUEUE, numbers(0, 4));
    const consumers = [await connectConsumer(rig, QUEUE), await connectConsumer(rig, QUEUE)];
    await rig.advance(wait - 1);
    assert.deepEqual(shares(consumers), ['', '']);
    await rig.advance(1);
    assert.deepEqual(shares(consumers), ['02', '13']);
  });
}

function dispatchPolicy(name: string) {
  return policy('', `<dispatchPolicy><${name}/></dispatchPolicy>`);
}

for (const [name, expected] of [
  ['simpleDispatchPolicy', '000000'],
  ['roundRobinDispatchPolicy', '012012'],
] as const) {
  scenario(`with ${name}, the subscribers served first are ${expected}`, dispatchPolicy(name), async (client, rig) => {
    // Dispatch numbers rise along one connection, so they show who was served first.
    const reader = await rig.connect();
    const subscribers = [await reader.consume(TOPIC), await reader.consume(TOPIC), await reader.consume(TOPIC)];
    await client.send(TOPIC, numbers(0, 6));
    const firsts = numbers(0, 6).map((text) => {
      const dispatches = subscribers.map((subscriber) => subscriber.find(text).dispatch);
      return dispatches.indexOf(Math.min(...dispatches));
    });
    assert.equal(firsts.join(''), expected);
    for (const subscriber of subscribers) assert.deepEqual(subscriber.texts, numbers(0, 6));
  });
}

for (const name of ['simpleDispatchPolicy', 'roundRobinDispatchPolicy', 'strictOrderDispatchPolicy']) {
  scenario(
    `with ${name}, all subscribers see concurrent sends and commits in one order`,
    dispatchPolicy(name),
    async (_, rig) => {
      const first = await connectConsumer(rig, TOPIC);
      const others = [
        await connectConsumer(rig, TOPIC),
        await connectConsumer(rig, 'topic://*'),
        await connectConsumer(rig, TOPIC, { durableName: 'd' }),
      ];
      const producers = [await rig.connect(), await rig.connect(), await rig.connect()];
      for (const round of numbers(0, 8)) {
        for (const [index, producer] of producers.entries()) {
          const options = { transaction: index === 0 ? undefined : round, persistent: rig.random(2) === 0 };
          if (index > 0) producer.submitOneWay({ kind: 'begin', transaction: round, mayRepeat: false });
          for (const part of ['a', 'b'])
            producer.submitOneWay(producer.sendOf(TOPIC, `${index}.${round}${part}`, options));
          if (index > 0) producer.submitOneWay({ kind: 'commit', transaction: round, awaited: false });
          await rig.step();
        }
      }
      await rig.settle();
      assert.equal(new Set(first.texts).size, 48);
      for (const other of others) assert.deepEqual(other.texts, first.texts);
    },
  );
}
