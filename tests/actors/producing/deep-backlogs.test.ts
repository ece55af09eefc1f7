import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Consumer, numbers, type Client } from '../client.js';
import { backlogOf, colored, drain, connectConsumer, poison, DLQ, QUEUE } from '../consuming/support.js';
import { Rig } from '../rig.js';
import { stepUntil } from '../scenarios.js';
import { KB, withLimits } from './support.js';

/** Twenty times the memory limit. */
const DEPTH = 2000;
const MEMORY_BYTES = 100 * KB;

for (const [where, persistent] of [
  ['in the store', true],
  ['in overflow files', false],
] as const) {
  const behindBacklog = (name: string, policy: string, run: (client: Client, rig: Rig) => Promise<void>) =>
    void test(`${name}, with the backlog ${where}`, async () => {
      const rig = await Rig.start(withLimits({ memory: `${MEMORY_BYTES}`, policy }));
      const client = await rig.connect();
      await client.send(QUEUE, numbers(0, DEPTH), { persistent, headers: { groupId: 'bulk' } });
      await run(client, rig);
      assert.ok(rig.memoryBytes < MEMORY_BYTES);
      assert.deepEqual(
        rig.logs.filter(({ fields }) => fields?.reason !== 'poisoned'),
        [],
      );
    });

  behindBacklog('a selector finds what is its own, now and later', '', async (client, rig) => {
    await client.send(QUEUE, 'deep', { persistent, ...colored('red') });
    const choosy = await connectConsumer(rig, QUEUE, { selector: "color = 'red'" });
    await client.send(QUEUE, 'later', { persistent, ...colored('red') });
    assert.deepEqual(await drain(choosy), ['deep', 'later']);
    assert.deepEqual(await drain(await connectConsumer(rig, QUEUE)), numbers(0, DEPTH));
  });

  behindBacklog("another group passes a stuck owner's", '', async (client, rig) => {
    const stuck = await connectConsumer(rig, QUEUE, { prefetch: 1 });
    await client.send(QUEUE, 'other', { persistent, headers: { groupId: 'other' } });
    const free = await connectConsumer(rig, QUEUE);
    assert.deepEqual([stuck.texts, await drain(free)], [['0'], ['other']]);
    await stuck.close();
    assert.deepEqual(await drain(free), ['other', ...numbers(0, DEPTH)]);
  });

  behindBacklog('an urgent message is next', 'prioritizedMessages="true"', async (client, rig) => {
    const consumer = await connectConsumer(rig, QUEUE, { prefetch: 1 });
    await client.send(QUEUE, 'urgent', { persistent, priority: 9 });
    await consumer.acknowledge('0');
    await consumer.acknowledge('urgent');
    assert.deepEqual(consumer.texts, ['0', 'urgent', '1']);
  });

  behindBacklog('a browser sees all, and takes nothing', '', async (_, rig) => {
    assert.deepEqual(await drain(await connectConsumer(rig, QUEUE, { browser: true })), numbers(0, DEPTH));
    assert.equal(backlogOf(rig, QUEUE).waiting, DEPTH);
  });

  behindBacklog(
    'browsers that have stopped at different places do not load their pages in turn',
    '',
    async (client, rig) => {
      await client.call({ kind: 'createDestination', destination: 'temp-queue://hoard' });
      await client.send('temp-queue://hoard', 'x'.repeat(MEMORY_BYTES * 0.7));
      const near = await connectConsumer(rig, QUEUE, { browser: true, prefetch: 1 });
      const far = new Consumer(client, [QUEUE], { browser: true, prefetch: 100 });
      client.submitOneWay({ kind: 'addConsumer', consumer: far, options: far.options });
      for (let steps = 0; await rig.step(); steps++) assert.ok(steps < 10_000, 'the broker comes to rest');
      assert.deepEqual([near.texts, await drain(far)], [['0'], numbers(0, DEPTH)]);
      await client.close();
    },
  );

  behindBacklog('a long search holds up no other destination', '', async (client, rig) => {
    await client.send(QUEUE, 'deep', { persistent, ...colored('red') });
    const neighbour = await client.consume('queue://Other');
    const choosy = new Consumer(client, [QUEUE], { selector: "color = 'red'" });
    const subscribed = client.ask({ kind: 'addConsumer', consumer: choosy, options: choosy.options });
    await stepUntil(rig, () => subscribed.failure === null);
    client.submitOneWay(client.sendOf('queue://Other', 'quick'));
    await stepUntil(rig, () => neighbour.received.length > 0);
    assert.equal(choosy.received.length, 0);
    await rig.settle();
    assert.deepEqual(choosy.texts, ['deep']);
  });

  behindBacklog('a message that left memory while a consumer had it can be given up', '', async (_, rig) => {
    await poison(await connectConsumer(rig, QUEUE), '500');
    assert.deepEqual((await connectConsumer(rig, DLQ)).texts, persistent ? ['500'] : []);
    assert.equal(backlogOf(rig, QUEUE).dropped.poisoned, 1);
  });
}

void test('readers that wait for a slow store do not load their overflow pages in turn meanwhile', async () => {
  const rig = await Rig.start(withLimits({ memory: `${MEMORY_BYTES}` }));
  const client = await rig.connect();
  await client.call({ kind: 'createDestination', destination: 'temp-queue://hoard' });
  await client.send('temp-queue://hoard', 'x'.repeat(MEMORY_BYTES * 0.7));
  for (const text of numbers(0, 200)) await client.send(QUEUE, text, { persistent: Number(text) % 2 === 0 });
  const browsers = [];
  for (const prefetch of [1, 100]) browsers.push(await connectConsumer(rig, QUEUE, { browser: true, prefetch }));
  await rig.advance(2000);
  rig.isStoreHeld = true;
  for (const browser of browsers) browser.client.submitOneWay(browser.acknowledgementOf(browser.texts.at(-1) ?? ''));
  for (let steps = 0; await rig.step(); steps++) assert.ok(steps < 1000, 'the broker comes to rest');
  rig.isStoreHeld = false;
  await rig.settle();
  for (const browser of browsers) assert.deepEqual(await drain(browser), numbers(0, 200));
});
