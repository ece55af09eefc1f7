import assert from 'node:assert/strict';
import { test } from 'node:test';
import { numbers, type Consumer } from './client.js';
import { Rig, type RigOptions } from './rig.js';
import { queueReport, testInAnyOrder } from './scenarios.js';
import { UnreliableStore } from './unreliable-store.js';

const A = 'queue://A';
const MEBIBYTE = 1024 * 1024;
/** Counted at over 30 MiB, were it all in memory. */
const DEPTH = 30_000;
/** A full cache, one more page, and a window. */
const BOUND_BYTES = 12 * MEBIBYTE;

function tinyPages(): RigOptions {
  const store = new UnreliableStore();
  store.pageMessages = 2;
  return { store };
}

async function deepQueue(options: RigOptions = {}) {
  const rig = await Rig.start(options);
  const client = await rig.connect();
  await client.send(A, numbers(0, DEPTH - 1));
  await client.send(A, String(DEPTH - 1), { properties: ['last', 'yes'] });
  return { rig, client };
}

/** Acknowledges until nothing more comes, and returns the most memory that was in use. */
async function drain(consumer: Consumer) {
  const { client, received } = consumer;
  let peak = 0;
  for (let seen = 0; seen < received.length;) {
    seen = received.length;
    client.submitOneWay(consumer.acknowledgementOf(received.at(-1)?.text ?? ''));
    while (await client.rig.step()) peak = Math.max(peak, client.rig.memoryBytes);
  }
  return peak;
}

void test('a deep backlog takes no memory while it waits, and little while it drains in order', async () => {
  const { rig, client } = await deepQueue();
  assert.equal(rig.memoryBytes, 0);
  const consumer = await client.consume(A);
  assert.ok((await drain(consumer)) < BOUND_BYTES);
  assert.deepEqual(consumer.texts, numbers(0, DEPTH));
  await consumer.close();
  assert.deepEqual([rig.memoryBytes, rig.store.liveBytes], [0, 0]);
});

void test('a consumer that falls behind goes from the cache to the store without a gap', async () => {
  const rig = await Rig.start();
  const client = await rig.connect();
  const consumer = await client.consume(A);
  await client.send(A, numbers(0, DEPTH));
  assert.ok(rig.memoryBytes < BOUND_BYTES);
  await drain(consumer);
  assert.deepEqual(consumer.texts, numbers(0, DEPTH));
});

void test('a selector reaches the end of a deep backlog, and hides nothing from others', async () => {
  const { rig, client } = await deepQueue();
  const choosy = await client.consume(A, { selector: "last = 'yes'" });
  assert.deepEqual(choosy.texts, [String(DEPTH - 1)]);
  assert.ok(rig.memoryBytes < BOUND_BYTES);
  assert.deepEqual((await client.consume(A, { prefetch: 3 })).texts, numbers(0, 3));
});

void test('a browser reaches the end of a deep backlog, and the cache goes soon after it', async () => {
  const { rig, client } = await deepQueue();
  const browser = await client.consume(A, { browser: true });
  assert.ok((await drain(browser)) < BOUND_BYTES);
  assert.deepEqual([browser.texts, browser.emptyDispatches], [numbers(0, DEPTH), 1]);
  await browser.close();
  await rig.advance(5000);
  assert.deepEqual([rig.memoryBytes, queueReport(rig, A).waiting], [0, DEPTH]);
});

void test('a backlog drains though one page is more than the memory limit', async () => {
  const elements =
    '<systemUsage><systemUsage><memoryUsage><memoryUsage limit="1 mb"/></memoryUsage></systemUsage></systemUsage>';
  const { client } = await deepQueue({ elements });
  const consumer = await client.consume(A, { prefetch: 300 });
  assert.ok((await drain(consumer)) < 3 * MEBIBYTE);
  assert.deepEqual(consumer.texts, numbers(0, DEPTH));
});

void test('a start reads no message, yet knows the depth', async () => {
  const store = new UnreliableStore();
  const { rig } = await deepQueue({ store });
  store.failsReads = true;
  const restarted = await rig.restart();
  assert.deepEqual([queueReport(restarted, A).waiting, restarted.memoryBytes, restarted.logs], [DEPTH, 0, []]);
});

testInAnyOrder(
  'paged and non-persistent messages come in the order sent',
  async (rig) => {
    const client = await rig.connect();
    for (const text of numbers(0, 30)) await client.send(A, text, { persistent: rig.random(3) > 0 });
    assert.deepEqual((await client.consume(A, { browser: true })).texts, numbers(0, 30));
    const consumer = await client.consume(A, { prefetch: 4 });
    await drain(consumer);
    assert.deepEqual(consumer.texts, numbers(0, 30));
  },
  tinyPages,
);

testInAnyOrder(
  'a page that is read again does not bring back what is out or acknowledged',
  async (rig) => {
    const client = await rig.connect();
    await client.send(A, '0');
    await client.send(A, numbers(1, 4), { priority: 9 });
    await client.send(A, '4');
    const choosy = await client.consume(A, { selector: 'JMSPriority = 9' });
    await client.call({ kind: 'begin', transaction: 'tx', mayRepeat: false });
    await choosy.acknowledge('1', { transaction: 'tx' });
    await choosy.acknowledge('2', { first: 'only' });
    await choosy.close();
    await rig.advance(5000);
    assert.deepEqual((await client.consume(A)).texts.toSorted(), ['0', '3', '4']);
  },
  tinyPages,
);

testInAnyOrder(
  'the sweep finds expired messages that are only in the store',
  async (rig) => {
    const client = await rig.connect();
    await client.send(A, numbers(0, 5));
    await client.send(A, 'stale', { expiration: rig.now + 10 });
    const restarted = await rig.restart();
    await restarted.advance(60_000);
    const { waiting, dropped } = queueReport(restarted, A);
    assert.deepEqual([waiting, dropped.expired, restarted.memoryBytes], [5, 1, 0]);
    assert.equal(queueReport(restarted, 'queue://ActiveMQ.DLQ').waiting, 1);
  },
  tinyPages,
);
