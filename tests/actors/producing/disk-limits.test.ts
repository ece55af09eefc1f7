import assert from 'node:assert/strict';
import type { DiskUsage } from '../../../actors/system/usage-context.js';
import { UNLIMITED_DISK_ROOM } from '../../../model/store/disk-room.js';
import { numbers } from '../client.js';
import {
  backlogOf,
  DLQ,
  drain,
  connectConsumer,
  poison,
  QUEUE,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from '../consuming/support.js';
import type { Rig } from '../rig.js';
import {
  BEGIN,
  fill,
  KB,
  withLimits,
  limitsMetAt,
  NO_USAGE,
  trySend,
  outcomeOf,
  ROLLBACK,
  TRANSIENT,
  usageOf,
} from './support.js';

const OTHER = 'queue://Other';
/** With its headers, a little over 1 kb on disk. */
const BULKY = { body: Buffer.alloc(KB) };
const STORE = withLimits({ store: '10 kb' });
const TEMP = withLimits({ temp: '2 kb', policy: 'memoryLimit="10 kb"' });

/** Plays a slow or broken disk under the overflow files. */
function setDisk({ systems }: Rig, state: Partial<Pick<DiskUsage, 'tempFailure' | 'unwrittenBytes' | 'room'>>) {
  for (const { disk } of systems) Object.assign(disk, state);
}

scenario('a full store blocks persistent sends, and nothing else on their connection', STORE, async (client, rig) => {
  const { accepted, last } = await fill(client, QUEUE, BULKY);
  assert.deepEqual([accepted, limitsMetAt(rig, QUEUE), client.isReading], [10, ['storeUsage'], true]);
  await client.send(QUEUE, 'passes', TRANSIENT);
  const consumer = await client.consume(QUEUE, { prefetch: 1 });
  await consumer.acknowledge(consumer.texts[0] ?? '');
  await rig.advance(10);
  assert.equal(outcomeOf(last), 'accepted');
});

scenario('a burst of asynchronous sends stops at the store limit', STORE, async (client, rig) => {
  await client.send(QUEUE, '', BULKY);
  for (let count = 0; count < 50; count++) client.submitOneWay(client.sendOf(QUEUE, '', BULKY));
  await rig.settle();
  assert.equal(backlogOf(rig, QUEUE).waiting, 10);
});

scenario(
  "storeUsageHighWaterMark is a share of the whole store's limit, and leaves the rest to other destinations",
  {
    ...STORE,
    elements: STORE.elements.replace(
      '<policyMap>',
      '$&<policyEntries><policyEntry queue="Q" storeUsageHighWaterMark="50"/></policyEntries>',
    ),
  },
  async (client) => {
    await client.send(OTHER, ['', ''], BULKY);
    assert.deepEqual(
      [(await fill(client, QUEUE, BULKY)).accepted, (await fill(client, OTHER, BULKY)).accepted],
      [3, 5],
    );
  },
);

scenario('a full store holds back only the destinations that store', STORE, async (client, rig) => {
  await fill(client, QUEUE, BULKY);
  const subscriber = await connectConsumer(rig, TOPIC);
  await client.send(TOPIC, 'not stored');
  await client.call({ kind: 'createDestination', destination: 'temp-queue://t' });
  await client.send('temp-queue://t', 'nor this');
  await subscribeAndLeave(client, TOPIC);
  await trySend(client, TOPIC, 'stored');
  assert.deepEqual([subscriber.texts, limitsMetAt(rig, TOPIC)], [['not stored'], ['storeUsage']]);
});

scenario('a dead letter is never held back', STORE, async (client, rig) => {
  await client.send(OTHER, 'bad');
  await fill(client, QUEUE, BULKY);
  await poison(await connectConsumer(rig, OTHER), 'bad');
  assert.deepEqual((await connectConsumer(rig, DLQ)).texts, ['bad']);
});

scenario(
  'one old message pins nothing else, and space is free once the rest are acknowledged',
  STORE,
  async (client, rig) => {
    await client.send(QUEUE, 'old', { priority: 0 });
    const { liveBytes } = rig.store;
    const consumer = await connectConsumer(rig, QUEUE, { selector: 'JMSPriority > 0' });
    for (const text of numbers(0, 30)) {
      await client.send(QUEUE, text.padEnd(KB));
      await consumer.acknowledge(text.padEnd(KB));
      assert.equal(rig.store.liveBytes, liveBytes);
    }
  },
);

scenario(
  'a message takes store space once for all durable subscriptions, until the last has it',
  {},
  async (client, rig) => {
    for (const durableName of ['a', 'b']) await subscribeAndLeave(client, TOPIC, { durableName });
    await client.send(TOPIC, '', BULKY);
    const kilobytes = [];
    for (const durableName of ['a', 'b']) {
      kilobytes.push(Math.floor(rig.store.liveBytes / KB));
      await drain(await client.consume(TOPIC, { durableName }));
    }
    await rig.advance(2000);
    assert.deepEqual([kilobytes, usageOf(rig)], [[1, 1], NO_USAGE]);
  },
);

scenario('a store that is full at a restart still is', STORE, async (client, rig) => {
  await fill(client, QUEUE, BULKY);
  assert.equal((await fill(await (await rig.restart()).connect(), OTHER)).accepted, 0);
});

scenario(
  'full temp space blocks the non-persistent sends that need it, and nothing else',
  TEMP,
  async (client, rig) => {
    const { accepted, last } = await fill(client, QUEUE, TRANSIENT);
    assert.equal((await fill(client, OTHER, TRANSIENT)).accepted, 7, 'what fits in memory');
    assert.deepEqual([limitsMetAt(rig, QUEUE), limitsMetAt(rig, OTHER)], [['tempUsage'], ['tempUsage']]);
    await client.send(OTHER, 'persistent');
    await client.send(TOPIC, 'to a topic', TRANSIENT);
    assert.deepEqual(await drain(await client.consume(QUEUE)), numbers(0, accepted + 1));
    assert.equal(outcomeOf(last), 'accepted');
  },
);

scenario(
  "with temp space full, a subscriber's backlog stays in memory, up to that limit",
  withLimits({ memory: '20 kb', temp: '1 kb' }),
  async (client, rig) => {
    const slow = await connectConsumer(rig, TOPIC, { prefetch: 1 });
    const { accepted } = await fill(client, TOPIC, TRANSIENT);
    assert.deepEqual(limitsMetAt(rig, TOPIC), ['memoryUsage']);
    await drain(slow);
    await rig.advance(10);
    assert.deepEqual(await drain(slow), numbers(0, accepted + 1));
  },
);

scenario('a nearly full disk blocks what would go to it, until it has room', TEMP, async (client, rig) => {
  setDisk(rig, { room: { reserveBytes: KB, storeBytes: 0, tempBytes: 0 } });
  const stored = await trySend(client, OTHER, 'waits');
  assert.deepEqual(limitsMetAt(rig, OTHER), ['diskSpace']);
  setDisk(rig, { room: UNLIMITED_DISK_ROOM });
  await rig.advance(10);
  assert.equal(outcomeOf(stored), 'accepted');
});

scenario(
  'with no room for overflow files, a queue takes what fits in memory',
  withLimits({ policy: 'memoryLimit="10 kb"' }),
  async (client, rig) => {
    setDisk(rig, { room: { ...UNLIMITED_DISK_ROOM, tempBytes: 0 } });
    const { accepted, last } = await fill(client, QUEUE, TRANSIENT);
    assert.ok(accepted > 0);
    assert.deepEqual([limitsMetAt(rig, QUEUE), usageOf(rig).temp], [['diskSpace'], 0]);
    setDisk(rig, { room: UNLIMITED_DISK_ROOM });
    await rig.advance(10);
    assert.equal(outcomeOf(last), 'accepted');
  },
);

scenario('a failure to write overflow files is named as the cause, until it heals', TEMP, async (client, rig) => {
  setDisk(rig, { tempFailure: 'EMFILE: too many open files' });
  const answer = (await fill(client, QUEUE, TRANSIENT)).last;
  assert.deepEqual(limitsMetAt(rig, QUEUE), ['overflowFailure']);
  assert.equal(
    rig.logs[0]?.text,
    'A producer is blocked: overflow files cannot be written (EMFILE: too many open files)',
  );
  const { summary } = await rig.runAdminOperation((it) => it.diagnose(QUEUE));
  assert.equal(summary, 'A producer is blocked by a failure to write overflow files (EMFILE: too many open files).');
  setDisk(rig, { tempFailure: null });
  await rig.advance(10);
  assert.equal(outcomeOf(answer), 'accepted');
});

scenario(
  'so it is to the producers of a topic whose subscriber has filled the memory for lack of them',
  withLimits({ memory: '20 kb', usage: 'sendFailIfNoSpace="true"' }),
  async (client, rig) => {
    setDisk(rig, { tempFailure: 'EROFS: read-only file system' });
    await connectConsumer(rig, TOPIC, { prefetch: 1 });
    const { last } = await fill(client, TOPIC, TRANSIENT);
    assert.match(last.failure?.reason ?? '', /: overflow files cannot be written \(EROFS: read-only file system\)$/);
  },
);

scenario(
  'a disk that is only slow delays a spilling queue, with no refusal and no warning',
  withLimits({ policy: 'memoryLimit="10 kb" sendFailIfNoSpace="true"' }),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 20), TRANSIENT);
    setDisk(rig, { unwrittenBytes: 16 * KB * KB });
    const answer = await trySend(client, QUEUE, 'delayed', TRANSIENT);
    await (await rig.connect()).send(OTHER, 'not spilling', TRANSIENT);
    await rig.advance(100);
    assert.equal(outcomeOf(answer), 'waiting');
    setDisk(rig, { unwrittenBytes: 0 });
    await rig.advance(10);
    assert.deepEqual([outcomeOf(answer), rig.logs], ['accepted', []]);
  },
);

scenario('a send that is rolled back before it has met any limit is no failure', TEMP, async (client, rig) => {
  await client.send(QUEUE, numbers(0, 7), TRANSIENT);
  setDisk(rig, { unwrittenBytes: 16 * KB * KB });
  await client.call(BEGIN);
  client.submitOneWay(client.sendOf(QUEUE, 'undone', { transaction: 'tx', ...TRANSIENT }));
  await client.call(ROLLBACK);
  assert.deepEqual([client.failures, backlogOf(rig, QUEUE).dropped.abandoned], [[], 0]);
});
