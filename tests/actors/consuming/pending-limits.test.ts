import assert from 'node:assert/strict';
import { numbers } from '../client.js';
import {
  colored,
  DLQ,
  drain,
  expiringIn,
  connectConsumer,
  policy,
  QUEUE,
  reportOf,
  scenario,
  TOPIC,
} from './support.js';

function limited(limit: number, eviction = '') {
  const strategy = `<pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="${limit}"/></pendingMessageLimitStrategy>`;
  return policy('', strategy + (eviction && `<messageEvictionStrategy>${eviction}</messageEvictionStrategy>`));
}

const BY_RATE = policy(
  'topicPrefetch="2"',
  '<pendingMessageLimitStrategy><prefetchRatePendingMessageLimitStrategy multiplier="1.9"/></pendingMessageLimitStrategy>',
);

for (const [name, options, ownLimit, kept] of [
  ['a constant limit', limited(3), 0, 3],
  ["a rate of the policy's prefetch, rounded down", BY_RATE, 0, 3],
  ['a smaller limit of its own', limited(3), 2, 2],
  ['a larger limit of its own', limited(3), 5, 3],
  ['its own limit in place of -1', limited(-1), 4, 4],
  ['a limit of -1', limited(-1), 0, 8],
  ['its own limit and no strategy', {}, 2, 8],
] as const) {
  scenario(`with ${name}, the latest ${kept} of 8 wait beyond the prefetch`, options, async (client, rig) => {
    const consumer = await connectConsumer(rig, TOPIC, {
      prefetch: options === BY_RATE ? null : 2,
      maximumPendingMessageLimit: ownLimit,
    });
    await client.send(TOPIC, numbers(0, 10));
    const { matched, discarded } = reportOf(consumer);
    assert.deepEqual([matched, discarded], [kept, 8 - kept]);
    assert.deepEqual(await drain(consumer), ['0', '1', ...numbers(10 - kept, 10)]);
    assert.equal(reportOf(consumer).matched, 0);
    assert.deepEqual((await client.consume(DLQ)).texts, numbers(2, 10 - kept));
  });
}

scenario('a limit of 0 drops what finds the window full, with no dead letter', limited(0), async (client, rig) => {
  const consumer = await connectConsumer(rig, TOPIC, { prefetch: 2 });
  await client.send(TOPIC, numbers(0, 5));
  assert.deepEqual([await drain(consumer), reportOf(consumer).discarded], [['0', '1'], 3]);
  assert.deepEqual((await client.consume(DLQ)).texts, []);
});

scenario('only selected messages count, and only for non-durable subscribers', limited(1), async (client, rig) => {
  const picky = await connectConsumer(rig, TOPIC, { prefetch: 1, selector: "color = 'red'" });
  const unlimited = [
    await connectConsumer(rig, TOPIC, { prefetch: 1, durableName: 'd' }),
    await connectConsumer(rig, QUEUE, { prefetch: 1 }),
  ];
  for (const destination of [TOPIC, QUEUE] as const) {
    await client.send(destination, numbers(0, 2), colored('red'));
    await client.send(destination, numbers(2, 6), colored('blue'));
  }
  assert.deepEqual(await drain(picky), ['0', '1']);
  for (const consumer of unlimited) assert.deepEqual(await drain(consumer), numbers(0, 6));
});

scenario(
  'the oldest of the lowest priority goes, even if it has just arrived',
  limited(3, '<oldestMessageWithLowestPriorityEvictionStrategy/>'),
  async (client, rig) => {
    const consumer = await connectConsumer(rig, TOPIC, { prefetch: 1 });
    for (const text of ['0a', '5a', '2a', '2b', '9a', '1a'])
      await client.send(TOPIC, text, { priority: Number(text[0]) });
    assert.deepEqual(await drain(consumer), ['0a', '5a', '2b', '9a']);
  },
);

// Each message is its color and its timestamp; "-" has no color.
for (const [name, sent, kept] of [
  ['all but the latest of each value', ['r1', 'r2', 'b3', 'r4'], ['b3', 'r4']],
  ['by timestamp, not by arrival', ['r9', 'r2', 'b3', 'g4'], ['r9', 'b3', 'g4']],
  ['all without the property', ['r1', '-2', '-3', 'b4'], ['r1', 'b4']],
  ['the head if all values differ', ['r1', 'g2', 'b3', 'y4'], ['g2', 'b3', 'y4']],
  ['the head if none has the property', ['-1', '-2', '-3', '-4'], ['-2', '-3', '-4']],
] as const) {
  scenario(
    `eviction by unique property takes ${name}`,
    limited(3, '<uniquePropertyMessageEvictionStrategy propertyName="color"/>'),
    async (client, rig) => {
      const consumer = await connectConsumer(rig, TOPIC, { prefetch: 1 });
      await client.send(TOPIC, 'first');
      for (const text of sent) {
        await client.send(TOPIC, text, {
          timestamp: Number(text[1]),
          ...(text.startsWith('-') ? {} : colored(text.charAt(0))),
        });
      }
      assert.deepEqual(await drain(consumer), ['first', ...kept]);
    },
  );
}

for (const [name, options] of [
  ['the limit', limited(2)],
  ['the high watermark', limited(-1, '<oldestMessageEvictionStrategy evictExpiredMessagesHighWatermark="2"/>')],
] as const) {
  scenario(`past ${name}, expired messages go first`, options, async (client, rig) => {
    const consumer = await connectConsumer(rig, TOPIC, { prefetch: 1 });
    await client.send(TOPIC, ['a', 'b']);
    await client.send(TOPIC, 'stale', expiringIn(rig, 5));
    await rig.advance(10);
    await client.send(TOPIC, 'c');
    const { matched, discarded, dropped } = reportOf(consumer);
    assert.deepEqual([matched, discarded, dropped.expired], [2, 1, 1]);
    assert.deepEqual(await drain(consumer), ['a', 'b', 'c']);
  });
}

scenario(
  'a subscriber that stops reading is held to its limit and delays no other',
  limited(3),
  async (client, rig) => {
    const stalled = await connectConsumer(rig, TOPIC, { prefetch: 2, autoAcknowledge: true });
    const picky = await connectConsumer(rig, TOPIC, { selector: 'color + 1 > 0' });
    const others = [await connectConsumer(rig, TOPIC), await connectConsumer(rig, TOPIC, { durableName: 'd' })];
    stalled.client.congested = true;
    await client.send(TOPIC, numbers(0, 50), { ...colored('red'), persistent: false });
    for (const consumer of others) assert.deepEqual(consumer.texts, numbers(0, 50));
    assert.deepEqual([picky.texts, reportOf(stalled).matched, reportOf(stalled).discarded], [[], 3, 45]);
    stalled.client.congested = false;
    stalled.client.drain();
    await rig.settle();
    assert.deepEqual(stalled.texts, numbers(45, 50));
    assert.deepEqual((await client.consume(DLQ)).texts, []);
  },
);
