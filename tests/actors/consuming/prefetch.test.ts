import assert from 'node:assert/strict';
import type { ConsumerOptions } from '../../../actors/client.js';
import type { Destination } from '../../../model/destination/destination.js';
import { numbers } from '../client.js';
import {
  backlogOf,
  colored,
  DLQ,
  drain,
  connectConsumer,
  policy,
  QUEUE,
  reportOf,
  scenario,
  TOPIC,
} from './support.js';

const KINDS: [name: string, from: Destination[], to: Destination, options: Partial<ConsumerOptions>][] = [
  ['a queue', [QUEUE], QUEUE, {}],
  ['a queue wildcard', ['queue://>'], QUEUE, {}],
  ['a composite', ['queue://other', TOPIC, QUEUE], QUEUE, {}],
  ['a topic', [TOPIC], TOPIC, {}],
  ['a topic wildcard', ['topic://*'], TOPIC, {}],
  ['a durable subscription', [TOPIC], TOPIC, { durableName: 'd' }],
  ['a durable wildcard', ['topic://*'], TOPIC, { durableName: 'd' }],
];

for (const [name, from, to, options] of KINDS) {
  scenario(
    `${name}: each free slot is filled at once, and a delivered ack extends the window`,
    {},
    async (client, rig) => {
      const consumer = await connectConsumer(rig, from, { ...options, prefetch: 4 });
      await client.send(to, numbers(0, 20));
      assert.deepEqual(consumer.texts, numbers(0, 4));
      await consumer.acknowledge('0');
      assert.deepEqual(consumer.texts, numbers(0, 5));
      await consumer.client.call({ kind: 'extendWindow', consumer, count: 2 });
      assert.deepEqual(consumer.texts, numbers(0, 7));
      await consumer.acknowledge('2');
      assert.deepEqual(consumer.texts, numbers(0, 7), 'the extension shrinks with each acknowledgement');
      await consumer.acknowledge('5');
      assert.deepEqual(consumer.texts, numbers(0, 10), 'but not below 0');
    },
  );

  scenario(`${name}: with prefetch 0 each pull allows one message`, {}, async (client, rig) => {
    const consumer = await connectConsumer(rig, from, { ...options, prefetch: 0 });
    const state = () => [consumer.texts.join(''), consumer.emptyDispatches];
    await consumer.pull(-1);
    assert.deepEqual(state(), ['', 1]);
    await consumer.pull(100);
    await rig.advance(99);
    assert.deepEqual(state(), ['', 1]);
    await rig.advance(1);
    await client.send(to, ['a', 'b']);
    assert.deepEqual(state(), ['', 2], 'a pull that has ended reserves nothing');
    await consumer.pull(-1);
    assert.deepEqual(state(), ['a', 2]);
    await consumer.pull(100);
    await consumer.pull(0);
    await rig.advance(1_000_000);
    assert.deepEqual(state(), ['ab', 2]);
    await client.send(to, ['c', 'd']);
    assert.deepEqual(state(), ['abc', 2]);
  });

  scenario(`${name}: a pull that runs out as a message arrives gets exactly one answer`, {}, async (client, rig) => {
    const consumer = await connectConsumer(rig, from, { ...options, prefetch: 0 });
    for (const [index, text] of numbers(0, 30).entries()) {
      await consumer.pull(10);
      client.submitOneWay(client.sendOf(to, text, { persistent: index % 2 === 0 }));
      for (let steps = rig.random(8); steps > 0; steps--) await rig.step();
      const before = consumer.emptyDispatches;
      rig.now += 10;
      await rig.settle();
      assert.equal(consumer.received.length - index + consumer.emptyDispatches - before, 1);
      if (consumer.emptyDispatches > before) await consumer.pull(-1);
    }
    assert.deepEqual(consumer.texts, numbers(0, 30));
  });
}

scenario('pulls over a wildcard take one message each, from whichever queue has a match', {}, async (client, rig) => {
  for (const name of ['a', 'b', 'c', 'd']) {
    await client.send(`queue://W.${name}`, 'blue', colored('blue'));
    if (name !== 'b') await client.send(`queue://W.${name}`, name, colored('red'));
  }
  const consumer = await connectConsumer(rig, 'queue://W.*', { prefetch: 0, selector: "color = 'red'" });
  for (const count of [1, 2, 3, 3]) {
    await consumer.pull(-1);
    assert.equal(consumer.received.length, count);
  }
  assert.deepEqual([consumer.texts.toSorted(), consumer.emptyDispatches], [['a', 'c', 'd'], 1]);
});

scenario('the queues of a wildcard share one window, and each keeps its order', {}, async (client, rig) => {
  const names = ['a', 'b', 'c'];
  for (const name of names)
    await client.send(
      `queue://W.${name}`,
      numbers(0, 9).map((n) => name + n),
    );
  const consumer = await connectConsumer(rig, 'queue://W.>', { prefetch: 5 });
  assert.equal(consumer.received.length, 5);
  const texts = await drain(consumer);
  for (const name of names)
    assert.deepEqual(
      texts.filter((text) => text.startsWith(name)),
      numbers(0, 9).map((n) => name + n),
    );
});

scenario(
  "a policy's prefetch replaces only the client's default",
  policy('queuePrefetch="1" queueBrowserPrefetch="2" topicPrefetch="3" durableTopicPrefetch="4"'),
  async (_, rig) => {
    const cases: [Destination, Partial<ConsumerOptions>, number][] = [
      [QUEUE, { prefetch: 1000 }, 1],
      [QUEUE, { prefetch: 500 }, 500],
      [QUEUE, { prefetch: 500, browser: true }, 2],
      [TOPIC, { prefetch: 32_767 }, 3],
      [TOPIC, { prefetch: 1000 }, 1000],
      [TOPIC, { prefetch: 100, durableName: 'd' }, 4],
      [TOPIC, { prefetch: 1000, durableName: 'd' }, 4],
      [TOPIC, { prefetch: 99, durableName: 'd' }, 99],
    ];
    for (const [destination, options, expected] of cases)
      assert.equal(reportOf(await connectConsumer(rig, destination, options)).prefetch, expected);
  },
);

scenario('a policy that makes the prefetch 0 tells the client to pull', policy('queuePrefetch="0"'), async (client) => {
  await client.send(QUEUE, ['a', 'b']);
  const consumer = await client.consume(QUEUE, { prefetch: 1000 });
  assert.deepEqual([consumer.mustPull, consumer.texts], [true, []]);
  await consumer.pull(0);
  assert.deepEqual(consumer.texts, ['a']);
  assert.equal((await client.consume(QUEUE, { prefetch: 0 })).mustPull, false);
});

scenario(
  'without usePrefetchExtension a delivered ack frees nothing',
  policy('usePrefetchExtension="false"'),
  async (client) => {
    await client.send(QUEUE, numbers(0, 5));
    const consumer = await client.consume(QUEUE, { prefetch: 2 });
    await client.call({ kind: 'extendWindow', consumer, count: 2 });
    assert.deepEqual(consumer.texts, ['0', '1']);
  },
);

scenario('a new consumer gets a whole prefetch of a backlog, and a browser all of it', policy(''), async (client) => {
  await client.send(QUEUE, numbers(0, 1200));
  const browser = await client.consume(QUEUE, { browser: true });
  assert.equal(browser.received.length, 500);
  assert.deepEqual([await drain(browser), browser.emptyDispatches], [numbers(0, 1200), 1]);
  assert.deepEqual((await client.consume(QUEUE)).texts, numbers(0, 1000));
});

scenario('acknowledgements cover a range or one message', {}, async (client) => {
  await client.send(QUEUE, numbers(0, 7));
  const consumer = await client.consume(QUEUE);
  await consumer.acknowledge('2', { first: { by: 'dispatch', dispatch: consumer.find('1').dispatch }, count: 2 });
  await consumer.acknowledge('4', { first: 'only' });
  await consumer.acknowledge('5', { first: 'only', verdict: 'redelivered' });
  await consumer.acknowledge('6', { first: 'only', verdict: 'expired' });
  await assert.rejects(consumer.acknowledge('4'), { code: 'acknowledgement-unmatched' });
  await consumer.close();
  assert.deepEqual((await client.consume(QUEUE)).texts, ['0', '3', '5']);
  assert.deepEqual((await client.consume(DLQ)).texts, ['6']);
});

scenario(
  'in a transaction the window moves at the commit, and a rollback leaves the messages where they are',
  {},
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 6));
    const consumer = await client.consume(QUEUE, { prefetch: 2 });
    for (const [end, received] of [
      ['rollback', 2],
      ['commit', 4],
    ] as const) {
      await client.call({ kind: 'begin', transaction: 't', mayRepeat: false });
      await consumer.acknowledge('1', { transaction: 't' });
      assert.equal(consumer.received.length, 2);
      await client.call(
        end === 'commit' ? { kind: end, transaction: 't', awaited: true } : { kind: end, transaction: 't' },
      );
      assert.deepEqual(consumer.texts, numbers(0, received));
      assert.equal(backlogOf(rig, QUEUE).inFlight, 2);
    }
  },
);

scenario('an individual ack in a transaction extends the window at once, until a rollback', {}, async (client) => {
  await client.send(QUEUE, numbers(0, 6));
  const consumer = await client.consume(QUEUE, { prefetch: 2 });
  await client.call({ kind: 'begin', transaction: 't', mayRepeat: false });
  await consumer.acknowledge('1', { transaction: 't', first: 'only' });
  assert.deepEqual(consumer.texts, numbers(0, 3));
  await client.call({ kind: 'rollback', transaction: 't' });
  await consumer.acknowledge('0');
  assert.deepEqual(consumer.texts, numbers(0, 3));
});

scenario('poison is refused inside a transaction, so the commit does not consume it', {}, async (client) => {
  await client.send(QUEUE, 'a');
  const consumer = await client.consume(QUEUE);
  await client.call({ kind: 'begin', transaction: 't', mayRepeat: false });
  await assert.rejects(consumer.acknowledge('a', { transaction: 't', verdict: 'poisoned' }), { code: 'unsupported' });
  await client.call({ kind: 'commit', transaction: 't', awaited: true });
  await consumer.close();
  assert.deepEqual((await client.consume(QUEUE)).texts, ['a']);
});
