// A message leaves its queue only if something keeps it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import type { BulkOperation } from '../../../model/admin/administration.js';
import type { Destination } from '../../../model/destination/destination.js';
import { NO_HEADERS } from '../../../model/message/envelope.js';
import { numbers } from '../client.js';
import {
  colored,
  DLQ,
  expiringIn,
  connectConsumer,
  policy,
  QUEUE,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from '../consuming/support.js';
import { NO_USAGE, TRANSIENT, usageOf } from '../producing/support.js';
import { Rig } from '../rig.js';
import { exists, replyQueueOf, virtualDestinationsXml } from '../services/support.js';
import { OTHER, textsIn, viewOf } from './support.js';

const RED = { selector: "color = 'red'" };
const VIRTUAL = 'topic://VirtualTopic.orders';
const BILLING = 'queue://Consumer.billing.VirtualTopic.orders';

/** What is left in the queue. */
async function moveTo(rig: Rig, to: Destination, bulkOperation: BulkOperation = {}) {
  const { skipped } = await rig.runAdminOperation((it) => it.move(QUEUE, to, bulkOperation));
  const left = await textsIn(rig, QUEUE);
  assert.equal(skipped, left.length);
  return left;
}

scenario('a move to a topic that nobody hears is refused, and makes no topic', {}, async (client, rig) => {
  await client.send(QUEUE, 'a');
  await subscribeAndLeave(client, TOPIC);
  await rig.runAdminOperation((it) => it.deleteSubscription('main', 'd'));
  for (const to of [TOPIC, 'topic://typo', VIRTUAL, 'topic://ActiveMQ.Advisory.Connection'] as const) {
    await assert.rejects(moveTo(rig, to, { nonDurable: true }), { code: 'subscriber-missing' });
  }
  assert.deepEqual([await textsIn(rig, QUEUE), exists(rig, 'topic://typo')], [['a'], false]);
});

scenario("a move takes only what a durable subscription's selector passes", {}, async (client, rig) => {
  await subscribeAndLeave(client, 'topic://prices.>', RED);
  for (const color of ['blue', 'red', 'green']) await client.send(QUEUE, color, colored(color));
  assert.deepEqual(await moveTo(rig, 'topic://prices.new'), ['blue', 'green']);
  const after = await rig.restart();
  const subscriber = await (await after.connect('main')).consume('topic://prices.>', { durableName: 'd', ...RED });
  assert.deepEqual([subscriber.texts, await textsIn(after, QUEUE)], [['red'], ['blue', 'green']]);
});

scenario('a connected subscriber is enough for a persistent message only if that is asked', {}, async (client, rig) => {
  const subscriber = await connectConsumer(rig, TOPIC, RED);
  await client.send(QUEUE, 'stored', colored('red'));
  await client.send(QUEUE, 'fleeting', { ...colored('red'), ...TRANSIENT });
  await client.send(QUEUE, 'blue', { ...colored('blue'), ...TRANSIENT });
  assert.deepEqual(await moveTo(rig, TOPIC), ['stored', 'blue']);
  assert.deepEqual(await moveTo(rig, TOPIC, { nonDurable: true }), ['blue']);
  assert.deepEqual(subscriber.texts, ['fleeting', 'stored']);
});

scenario(
  'a subscriber whose limit would evict messages keeps none',
  policy(
    '',
    '<pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="1"/></pendingMessageLimitStrategy>',
  ),
  async (client, rig) => {
    await connectConsumer(rig, TOPIC, { prefetch: 1 });
    await client.send(QUEUE, numbers(0, 5), TRANSIENT);
    assert.deepEqual(await moveTo(rig, TOPIC), numbers(0, 5));
  },
);

scenario(
  'a durable subscription that drops non-persistent messages while it is away keeps only the others',
  { attributes: 'keepDurableSubsActive="false"' },
  async (client, rig) => {
    await subscribeAndLeave(client, TOPIC);
    await client.send(QUEUE, 'stored');
    await client.send(QUEUE, 'fleeting', TRANSIENT);
    assert.deepEqual(await moveTo(rig, TOPIC), ['fleeting']);
    const subscriber = await client.consume(TOPIC, { durableName: 'd' });
    assert.deepEqual([await moveTo(rig, TOPIC), subscriber.texts], [[], ['stored', 'fleeting']]);
  },
);

scenario('a temporary queue keeps no persistent message', {}, async (client, rig) => {
  const { replyTo, replies } = await replyQueueOf(client);
  await client.send(QUEUE, 'stored');
  await client.send(QUEUE, 'fleeting', TRANSIENT);
  assert.deepEqual(await moveTo(rig, replyTo), ['stored']);
  assert.deepEqual([await moveTo(rig, replyTo, { nonDurable: true }), replies.texts], [[], ['fleeting', 'stored']]);
});

scenario("a virtual topic's queue keeps a message, which its subscribers then get too", {}, async (client, rig) => {
  await rig.runAdminOperation((it) => it.createDestination(BILLING));
  const subscriber = await connectConsumer(rig, VIRTUAL);
  await client.send(QUEUE, 'a');
  assert.deepEqual([await moveTo(rig, VIRTUAL), await textsIn(rig, BILLING), subscriber.texts], [[], ['a'], ['a']]);
});

scenario(
  'a selectorAware queue keeps only what a consumer selects',
  { elements: virtualDestinationsXml('<virtualTopic name="VirtualTopic.>" selectorAware="true"/>') },
  async (client, rig) => {
    await rig.runAdminOperation((it) => it.createDestination(BILLING));
    for (const color of ['blue', 'red']) await client.send(QUEUE, color, colored(color));
    assert.deepEqual(await moveTo(rig, VIRTUAL), ['blue', 'red']);
    const consumer = await connectConsumer(rig, BILLING, RED);
    assert.deepEqual([await moveTo(rig, VIRTUAL), consumer.texts], [['blue'], ['red']]);
  },
);

scenario(
  'a composite queue that forwards to a topic keeps nothing by itself',
  {
    elements: virtualDestinationsXml(
      '<compositeQueue name="other"><forwardTo><topic physicalName="T"/></forwardTo></compositeQueue>',
    ),
  },
  async (client, rig) => {
    await client.send(QUEUE, 'a');
    assert.deepEqual(await moveTo(rig, OTHER), ['a']);
    await subscribeAndLeave(client, 'topic://*');
    assert.deepEqual([await moveTo(rig, OTHER), (await viewOf(rig, TOPIC)).depth], [[], 1]);
  },
);

scenario("a topic's dead letter is retried only once something keeps it", {}, async (client, rig) => {
  await client.send(TOPIC, 'late', expiringIn(rig, -1));
  const retry = async (bulkOperation: BulkOperation = {}) =>
    (await rig.runAdminOperation((it) => it.retry(DLQ, bulkOperation))).changed;
  assert.equal(await retry({ nonDurable: true }), 0);
  const subscriber = await connectConsumer(rig, TOPIC);
  assert.deepEqual([await retry(), await textsIn(rig, DLQ)], [0, ['late']]);
  assert.deepEqual([await retry({ nonDurable: true }), subscriber.texts], [1, ['late']]);
});

test('a long move stops taking messages once the subscription has gone', async () => {
  const rig = await Rig.start({ shards: 2 });
  const client = await rig.connect('main');
  await subscribeAndLeave(client, TOPIC);
  await client.send(QUEUE, numbers(0, 20_000));
  let deletion: Promise<void> | undefined;
  const onProgress = () => void (deletion ??= rig.administration.deleteSubscription('main', 'd'));
  const { changed, skipped } = await rig.runAdminOperation((it) => it.move(QUEUE, TOPIC, { onProgress }));
  await deletion;
  assert.ok(changed > 0 && skipped > 5000, `${changed} were moved, and ${skipped} left`);
  assert.equal((await viewOf(rig, QUEUE)).depth, 20_000 - changed);
  await rig.runAdminOperation((it) => it.purge(QUEUE, {}));
  await rig.advance(100);
  assert.deepEqual(usageOf(rig), NO_USAGE);
});

scenario("an operator's send says whether anybody was there to get it", {}, async (_, rig) => {
  const newMessage = {
    persistent: true,
    priority: 4,
    expiration: 0,
    compressed: false,
    body: null,
    headers: NO_HEADERS,
  };
  const isGot = async (destination: Destination) => {
    const message = { ...newMessage, destination, bodyType: 'none', properties: null } as const;
    return (await rig.runAdminOperation((it) => it.send(message))).hasRecipient;
  };
  assert.deepEqual([await isGot(QUEUE), await isGot(TOPIC), await isGot(VIRTUAL)], [true, false, false]);
  await connectConsumer(rig, TOPIC);
  await rig.runAdminOperation((it) => it.createDestination(BILLING));
  assert.deepEqual([await isGot(TOPIC), await isGot(VIRTUAL)], [true, true]);
});

test('a message that expires during its move is in the store at every step', async () => {
  for (let late = 0; late < 24; late++) {
    for (let more = 1; more < 12; more += 4) {
      const rig = await Rig.start({ shards: 2, seed: 1 });
      await (await rig.connect()).send(QUEUE, 'a', expiringIn(rig, 1000));
      await rig.runAdminOperation((it) => it.createDestination(OTHER));
      void rig.administration.move(QUEUE, OTHER, {});
      for (let step = 0; step < late + more; step++) {
        if (step === late) rig.now += 2000;
        await Promise.all([rig.step(), setImmediate()]);
      }
      const after = await rig.restart();
      await after.settle();
      assert.equal(
        (await after.runAdminOperation((it) => it.overview())).totals.depth,
        1,
        `after ${late} and ${more} steps`,
      );
    }
  }
});
