import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { numbers } from '../client.js';
import { colored, DLQ, expiringIn, connectConsumer, poison, QUEUE, scenario, TOPIC } from '../consuming/support.js';
import { fill, withLimits, NO_USAGE, outcomeOf, TRANSIENT, usageOf } from '../producing/support.js';
import { Rig } from '../rig.js';
import { exists, virtualDestinationsXml } from '../services/support.js';
import { allIn, OTHER, textsIn, viewOf } from './support.js';

scenario(
  'a purge takes what is stored, spilled and in memory, and leaves what consumers have',
  withLimits({ memory: '200kb' }),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 500));
    await client.send(QUEUE, numbers(500, 1000), TRANSIENT);
    const consumer = await connectConsumer(rig, QUEUE, { prefetch: 2 });
    assert.ok((await viewOf(rig, QUEUE)).spilled > 0);
    assert.deepEqual(await rig.runAdminOperation((it) => it.purge(QUEUE, {})), {
      examined: 998,
      changed: 998,
      skipped: 0,
    });
    const { depth, dropped } = await viewOf(rig, QUEUE);
    assert.deepEqual([depth, dropped.purged], [2, 998]);
    await consumer.acknowledge('1');
    await rig.advance(100);
    assert.deepEqual(usageOf(rig), NO_USAGE);
  },
);

scenario(
  'a purge is synced when it is answered, and lets a blocked producer go on',
  withLimits({ store: '2kb' }),
  async (client, rig) => {
    const { last, accepted } = await fill(client, QUEUE);
    await rig.runAdminOperation((it) => it.purge(QUEUE, {}));
    await rig.advance(100);
    assert.equal(outcomeOf(last), 'accepted');
    assert.deepEqual(await textsIn(await rig.restart(), QUEUE), [String(accepted)]);
  },
);

scenario('a move keeps ids and order, by selector, id or number', {}, async (client, rig) => {
  await client.send(QUEUE, ['a', 'b'], colored('red'));
  await client.send(QUEUE, ['c', 'd', 'e'], colored('blue'));
  await client.send(QUEUE, 'f', { ...colored('red'), ...TRANSIENT });
  const ids = (await allIn(rig, QUEUE)).map(({ id }) => id);
  await rig.runAdminOperation((it) => it.move(QUEUE, OTHER, { filter: { selector: "color = 'red'" } }));
  await rig.runAdminOperation((it) => it.move(QUEUE, OTHER, { filter: { ids: ids.slice(4, 5) } }));
  await rig.runAdminOperation((it) => it.move(QUEUE, OTHER, { limit: 1 }));
  assert.deepEqual(
    (await allIn(rig, OTHER)).map(({ id }) => ids.indexOf(id)),
    [0, 1, 5, 4, 2],
  );
  assert.deepEqual(await textsIn(await rig.restart(), QUEUE), ['d']);
});

scenario('a move that makes no sense is refused, and changes nothing', {}, async (client, rig) => {
  await client.send(QUEUE, 'a');
  for (const [from, to, selector, code] of [
    [QUEUE, QUEUE, '', 'destination-invalid'],
    [QUEUE, 'queue://a.>', '', 'destination-invalid'],
    [QUEUE, 'temp-queue://gone', '', 'destination-missing'],
    [QUEUE, OTHER, 'a = = 1', 'selector-invalid'],
    [TOPIC, OTHER, '', 'destination-invalid'],
    ['queue://absent', OTHER, '', 'destination-missing'],
  ] as const) {
    await assert.rejects(
      rig.runAdminOperation((it) => it.move(from, to, { filter: { selector } })),
      { code },
    );
  }
  assert.deepEqual([await textsIn(rig, QUEUE), exists(rig, OTHER)], [['a'], false]);
});

const ONLY_RED = virtualDestinationsXml(
  `<compositeQueue name="other"><forwardTo><filteredDestination queue="red" selector="color = 'red'"/><filteredDestination queue="Q" selector="color = 'green'"/></forwardTo></compositeQueue>`,
);
scenario(
  'a move is forwarded, ends though some come back, and leaves what would go nowhere',
  { elements: ONLY_RED },
  async (client, rig) => {
    for (const color of ['red', 'green', 'blue']) await client.send(QUEUE, color, colored(color));
    assert.deepEqual(await rig.runAdminOperation((it) => it.move(QUEUE, OTHER, {})), {
      examined: 3,
      changed: 2,
      skipped: 1,
    });
    assert.deepEqual([await textsIn(rig, 'queue://red'), await textsIn(rig, QUEUE)], [['red'], ['blue', 'green']]);
  },
);

test('a long bulk operation reports its progress, and can be stopped', async () => {
  const rig = await Rig.start();
  await (await rig.connect()).send(QUEUE, numbers(0, 10_000));
  const stopper = new AbortController();
  const onProgress = () => stopper.abort();
  const { changed } = await rig.runAdminOperation((it) =>
    it.move(QUEUE, OTHER, { signal: stopper.signal, onProgress }),
  );
  assert.ok(changed > 0 && changed < 10_000);
  assert.equal((await rig.runAdminOperation((it) => it.move(QUEUE, OTHER, {}))).changed, 10_000 - changed);
  assert.deepEqual(await textsIn(rig, OTHER), numbers(0, 10_000));
});

test('a crash at any step of a move leaves each message in one queue', async () => {
  const outcomes = new Set<number>();
  for (let steps = 0; steps < 80; steps++) {
    const rig = await Rig.start({ seed: steps });
    await (await rig.connect()).send(QUEUE, numbers(0, 3), { body: Buffer.alloc(3 * 1024 * 1024) });
    await rig.runAdminOperation((it) => it.createDestination(OTHER));
    void rig.administration.move(QUEUE, OTHER, {});
    for (let step = 0; step < steps; step++) await Promise.all([rig.step(), setImmediate()]);
    const after = await rig.restart();
    const [moved, left] = [await allIn(after, OTHER), await allIn(after, QUEUE)];
    assert.deepEqual(
      [...moved, ...left].map(({ id }) => id.at(-1)),
      ['1', '2', '3'],
    );
    outcomes.add(moved.length);
  }
  assert.ok(outcomes.size >= 3, 'crashes come before, in the middle and after');
});

scenario('dead letters are grouped by cause and origin, and go back to their origins', {}, async (client, rig) => {
  await client.send(QUEUE, ['a', 'b'], colored('red'));
  const consumer = await connectConsumer(rig, QUEUE);
  for (const text of ['a', 'b']) await poison(consumer, text);
  await client.send(OTHER, 'late', expiringIn(rig, 10));
  await rig.advance(40_000);
  await client.send(DLQ, 'no letter');
  const { groups, isComplete } = await rig.runAdminOperation((it) => it.deadLetterGroups(DLQ));
  assert.deepEqual(
    groups.map(({ cause, origin, count }) => [cause.slice(0, 15), origin, count]),
    [
      ['it broke', QUEUE, 2],
      ['Message Expired', OTHER, 1],
      ['No cause is rec', null, 1],
    ],
  );
  assert.ok(isComplete && (await viewOf(rig, DLQ)).isDeadLetterQueue);

  await rig.runAdminOperation((it) => it.retry(DLQ, { filter: { cause: 'it broke', origin: QUEUE } }));
  assert.deepEqual(consumer.texts, ['a', 'b', 'a', 'b']);
  const [again] = await allIn(rig, QUEUE);
  assert.deepEqual([again?.properties, again?.originalDestination, again?.redeliveries], [{ color: 'red' }, null, 0]);
  assert.deepEqual(await rig.runAdminOperation((it) => it.retry(DLQ, {})), { examined: 2, changed: 1, skipped: 1 });
  assert.deepEqual([await textsIn(rig, OTHER), await textsIn(rig, DLQ)], [['late'], ['no letter']]);
});

scenario(
  "a durable subscription's dead letter goes back to it alone, and stays if it has gone",
  {},
  async (client, rig) => {
    const failing = await client.consume(TOPIC, { durableName: 'failing' });
    const others = [await client.consume(TOPIC, { durableName: 'sound' }), await connectConsumer(rig, TOPIC)];
    await client.send(TOPIC, ['a', 'b']);
    for (const text of ['a', 'b']) await poison(failing, text);
    await rig.runAdminOperation((it) => it.retry(DLQ, { limit: 1 }));
    assert.deepEqual(
      [failing, ...others].map(({ texts }) => texts.join('')),
      ['aba', 'ab', 'ab'],
    );
    await failing.close();
    await rig.runAdminOperation((it) => it.deleteSubscription('main', 'failing'));
    assert.equal((await rig.runAdminOperation((it) => it.retry(DLQ, {}))).skipped, 1);
    assert.deepEqual(await textsIn(rig, DLQ), ['b']);
  },
);
