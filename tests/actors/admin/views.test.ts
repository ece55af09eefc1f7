import assert from 'node:assert/strict';
import { test } from 'node:test';
import { deflateSync } from 'node:zlib';
import type { NewMessage } from '../../../model/admin/administration.js';
import { utf8ToJavaText } from '../../../model/codec/mutf8.js';
import { NO_HEADERS } from '../../../model/message/envelope.js';
import { encodePrimitiveMap, type Primitive } from '../../../model/message/primitives.js';
import { numbers } from '../client.js';
import {
  colored,
  connectConsumer,
  poison,
  policy,
  QUEUE,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from '../consuming/support.js';
import { fill, withLimits, TRANSIENT } from '../producing/support.js';
import { Rig } from '../rig.js';
import { addProducer, exists, replyQueueOf, SCHEDULING, withProperties } from '../services/support.js';
import { allIn, OTHER, pageOf, textsIn, viewOf } from './support.js';

const NEW_MESSAGE: NewMessage = {
  destination: QUEUE,
  persistent: true,
  priority: 4,
  expiration: 0,
  properties: null,
  bodyType: 'utf8',
  compressed: false,
  body: Buffer.from('by hand'),
  headers: NO_HEADERS,
};

scenario("a queue's figures follow its messages", {}, async (client, rig) => {
  await addProducer(client, [QUEUE]);
  await client.send(QUEUE, numbers(0, 6));
  const consumer = await connectConsumer(rig, QUEUE, { prefetch: 2 });
  await consumer.acknowledge('0');
  await poison(consumer, '1');
  const { depth, waiting, inFlight, enqueued, dispatched, dequeued, dropped, consumers, producers } = await viewOf(
    rig,
    QUEUE,
  );
  assert.deepEqual(
    { depth, waiting, inFlight, enqueued, dispatched, dequeued, poisoned: dropped.poisoned, consumers, producers },
    {
      depth: 4,
      waiting: 2,
      inFlight: 2,
      enqueued: 6,
      dispatched: 4,
      dequeued: 1,
      poisoned: 1,
      consumers: 1,
      producers: 1,
    },
  );
  const { totals, queues, connections } = await rig.runAdminOperation((it) => it.overview());
  assert.deepEqual([totals.depth, totals.enqueued, queues, connections], [5, 7, 2, 2]);
});

scenario('the totals keep what deleted destinations had counted', {}, async (_, rig) => {
  const client = await rig.connect();
  const { replyTo, replies } = await replyQueueOf(client);
  await client.send(replyTo, ['a', 'b']);
  await replies.acknowledge('a');
  await client.close();
  const { totals, queues } = await rig.runAdminOperation((it) => it.overview());
  assert.deepEqual([totals.enqueued, totals.dispatched, totals.dequeued, totals.depth, queues], [2, 2, 1, 0, 0]);
});

for (const [where, options] of [
  ['the store', {}],
  ['an overflow file', TRANSIENT],
] as const) {
  scenario(
    `the age of the oldest message is right for those in ${where}`,
    withLimits({ memory: '30kb' }),
    async (client, rig) => {
      const start = rig.now;
      const oldest = async () => ((await viewOf(rig, QUEUE)).oldestMessageAt ?? NaN) - start;
      for (const text of numbers(0, 100)) {
        await client.send(QUEUE, text, options);
        await rig.advance(1000);
      }
      assert.equal(await oldest(), 0);
      const consumer = await connectConsumer(rig, QUEUE, { prefetch: 50 });
      await consumer.acknowledge('9');
      assert.equal(await oldest(), 10_000);
      await consumer.close();
      assert.equal(await oldest(), 10_000);
      await rig.runAdminOperation((it) => it.purge(QUEUE, { limit: 60 }));
      await rig.advance(120_000);
      assert.equal(await oldest(), 70_000);
      await rig.runAdminOperation((it) => it.purge(QUEUE, {}));
      assert.equal(await oldest(), NaN);
    },
  );
}

test('after a restart the ages of many queues are found, and no page is loaded for it', async () => {
  const before = await Rig.start();
  const client = await before.connect();
  for (const name of numbers(0, 300))
    await client.send(`queue://${name}`, ['a', 'b'], { brokerInTime: Number(name) + 1 });
  const rig = await before.restart();
  const views = await rig.runAdminOperation(async (it) => [...(await it.destinations())]);
  assert.equal(views.filter(({ name, oldestMessageAt }) => oldestMessageAt === Number(name) + 1).length, 300);
  assert.equal(rig.memoryBytes, 0);
});

scenario(
  'pages cover a queue in the order of service, wherever its messages are',
  policy('prioritizedMessages="true" memoryLimit="100kb"'),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 150), colored('red'));
    await client.send(QUEUE, numbers(150, 300), TRANSIENT);
    await client.send(QUEUE, 'urgent', { priority: 9 });
    assert.deepEqual(await textsIn(rig, QUEUE, {}, 37), ['urgent', ...numbers(0, 300)]);
    assert.deepEqual(await textsIn(rig, QUEUE, { selector: "color = 'red'" }, 50), numbers(0, 150));
  },
);

scenario(
  'paging shows what consumers have, and neither repeats nor skips as they take more',
  {},
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 10));
    const consumer = await connectConsumer(rig, QUEUE, { prefetch: 3 });
    const first = await pageOf(rig, QUEUE, 4);
    await consumer.acknowledge('2');
    const second = await pageOf(rig, QUEUE, 6, first.next ?? '');
    assert.equal(
      [...first.items, ...second.items]
        .map(({ body, state }) => body.content + (state === 'inFlight' ? '*' : ''))
        .join(' '),
      '0* 1* 2* 3 4* 5* 6 7 8 9',
    );
    assert.equal(second.next, null);
    await assert.rejects(pageOf(rig, QUEUE, 1, '1.2.3'), /not the "next" of an earlier page/);
    await assert.rejects(pageOf(rig, QUEUE, 1, undefined, { selector: '(' }), { code: 'selector-invalid' });
  },
);

test('bodies are shown decoded, cut between characters, and as bytes where they are broken', async () => {
  const rig = await Rig.start();
  const client = await rig.connect();
  const map = new Map<string, Primitive>([
    ['big', { type: 'long', value: 2n ** 60n }],
    ['__proto__', { type: 'double', value: NaN }],
  ]);
  await client.send(QUEUE, '€'.repeat(40));
  await client.send(QUEUE, '', {
    bodyType: 'text',
    compressed: true,
    body: deflateSync(utf8ToJavaText(Buffer.from('é😀'))),
  });
  await client.send(QUEUE, '', { bodyType: 'map', body: encodePrimitiveMap(map) });
  await client.send(QUEUE, 'abc', { bodyType: 'map', compressed: true });
  assert.deepEqual(
    (await allIn(rig, QUEUE)).map(({ body }) => [body.type, body.encoding, body.content, body.isTruncated]),
    [
      ['text', 'text', '€'.repeat(33), true],
      ['text', 'text', 'é😀', false],
      ['map', 'json', '{"big":"1152921504606846976","__proto__":"NaN"}', false],
      ['map', 'base64', 'YWJj', false],
    ],
  );
});

scenario(
  'subscriptions show what waits and what was lost, whether or not their subscribers are there',
  {},
  async (client, rig) => {
    await subscribeAndLeave(client, 'topic://>');
    await client.consume(TOPIC, { durableName: 'here', prefetch: 1 });
    await client.consume(TOPIC, { prefetch: 1, maximumPendingMessageLimit: 2 });
    await client.consume(QUEUE);
    await client.consume(['topic://ActiveMQ.Advisory.TempQueue', 'topic://ActiveMQ.Advisory.TempTopic']);
    await client.send(TOPIC, numbers(0, 5));
    const views = await rig.runAdminOperation((it) => it.subscriptions(TOPIC));
    assert.deepEqual(
      views.map((it) => [it.durableName, it.consumerId !== null, it.unacknowledged, it.matched + it.discarded]),
      [
        [null, true, 1, 4],
        ['d', false, 0, 5],
        ['here', true, 1, 4],
      ],
    );
    assert.equal((await rig.runAdminOperation((it) => it.subscriptions())).length, 4);
    const { depth, consumers, durableSubscriptions } = await viewOf(rig, TOPIC);
    assert.deepEqual([depth, consumers, durableSubscriptions], [10, 2, 2]);
    await assert.rejects(
      rig.runAdminOperation((it) => it.deleteSubscription('main', 'here')),
      { code: 'subscription-in-use' },
    );
  },
);

scenario('closing a connection returns its messages', {}, async (client, rig) => {
  const { client: stuck } = await (await rig.connect('stuck')).consume(QUEUE);
  await client.send(QUEUE, 'a');
  const view = (await rig.runAdminOperation((it) => it.connections())).find(({ clientId }) => clientId === 'stuck');
  assert.deepEqual([view?.id, view?.consumers], [stuck.connectionId, 1]);
  assert.equal(await rig.runAdminOperation((it) => it.closeConnection(stuck.connectionId)), true);
  assert.match(stuck.disconnectedFor ?? '', /operator/);
  assert.equal((await viewOf(rig, QUEUE)).waiting, 1);
  assert.equal(await rig.runAdminOperation((it) => it.closeConnection(stuck.connectionId)), false);
});

scenario(
  "an operator's send is stored, or refused at once for lack of room",
  withLimits({ store: '2kb' }),
  async (client, rig) => {
    const { id } = await rig.runAdminOperation((it) => it.send(NEW_MESSAGE));
    assert.equal((await allIn(await rig.restart(), QUEUE))[0]?.id, id);
    await fill(client, OTHER);
    await assert.rejects(
      rig.runAdminOperation((it) => it.send(NEW_MESSAGE)),
      { code: 'limit-reached', message: /no room in "queue:\/\/Q"/ },
    );
  },
);

scenario('jobs are listed by due time, and deleted', { attributes: SCHEDULING }, async (client, rig) => {
  await client.send(QUEUE, 'later', withProperties({ AMQ_SCHEDULED_DELAY: 9000 }));
  const { id } = await rig.runAdminOperation((it) =>
    it.send({ ...NEW_MESSAGE, properties: ['AMQ_SCHEDULED_DELAY', '5000'] }),
  );
  const first = await rig.runAdminOperation((it) => it.jobs({ limit: 1, bodyBytes: 100 }));
  const second = await rig.runAdminOperation((it) => it.jobs({ limit: 1, bodyBytes: 100, after: first.next ?? '' }));
  assert.deepEqual(
    [first.total, first.items[0]?.id, second.items[0]?.message.body.content, second.next],
    [2, id, 'later', null],
  );
  await rig.runAdminOperation((it) => it.deleteJob(id));
  assert.equal((await rig.runAdminOperation((it) => it.overview())).scheduledJobs, 1);
  await rig.advance(10_000);
  assert.deepEqual(await textsIn(rig, QUEUE), ['later']);
});

scenario('a destination is deleted with its messages, but not from under its consumers', {}, async (client, rig) => {
  await client.send(QUEUE, 'a');
  const consumer = await client.consume(QUEUE);
  const remove = () => rig.runAdminOperation((it) => it.deleteDestination(QUEUE));
  await assert.rejects(remove(), { code: 'destination-in-use' });
  await consumer.close();
  await remove();
  await assert.rejects(remove(), { code: 'destination-missing' });
  assert.equal(exists(await rig.restart(), QUEUE), false);
});
