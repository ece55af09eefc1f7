import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DISPATCH_ALLOWANCE_BYTES, MAX_UNANSWERED_REQUESTS, SEND_CREDIT_BYTES } from '../../model/limits.js';
import { Consumer, numbers } from './client.js';
import { Rig } from './rig.js';
import { queueReport, testInAnyOrder } from './scenarios.js';

const A = 'queue://A';
const BLOCK_BYTES = 256 * 1024;
const body = Buffer.alloc(BLOCK_BYTES);

function connect(clientId: string, connectionId: string, reconnect = false) {
  return { kind: 'connect', clientId, connectionId, reconnect } as const;
}

void test('a client has to connect first, and only once', async () => {
  const client = (await Rig.start()).open();
  await assert.rejects(client.send(A, 'early'), { code: 'illegal-state' });
  await client.call(connect('ann', 'c1'));
  await assert.rejects(client.call(connect('bob', 'c2')), { code: 'illegal-state' });
  await client.close();
  await assert.rejects(client.send(A, 'late'), { code: 'illegal-state' });
});

testInAnyOrder('a client id and a connection id have one holder, until it closes', async (rig) => {
  const holder = await rig.connect('ann');
  const rivals = [connect('ann', 'other'), connect('ann', 'other', true), connect('bob', holder.connectionId)];
  for (const command of [...rivals, connect('ann', holder.connectionId)]) {
    const rival = rig.open();
    await assert.rejects(rival.call(command), { code: 'client-id-in-use' });
    await rival.crash();
  }
  assert.equal(holder.disconnectedFor, null);
  await holder.close();
  await rig.open().call(connect('ann', holder.connectionId));
});

testInAnyOrder(
  'a failover reconnect waits until the old connection has closed, and inherits its messages',
  async (rig) => {
    const old = await rig.connect('ann');
    await old.consume(A);
    await old.send(A, 'held');
    rig.isStoreHeld = true;
    old.submitOneWay(old.sendOf(A, 'on its way'));
    const client = rig.open();
    const answer = client.ask(connect('ann', old.connectionId, true));
    const consumer = new Consumer(client, [A], {});
    client.submitOneWay({ kind: 'addConsumer', consumer, options: consumer.options });
    await rig.settle();
    assert.match(old.disconnectedFor ?? '', /connected again/);
    assert.equal(answer.failure, undefined);
    rig.isStoreHeld = false;
    await rig.settle();
    assert.equal(answer.failure, null);
    assert.deepEqual(consumer.texts, ['held', 'on its way']);
  },
);

void test('a failure that no request waits for is reported, and the connection carries on', async () => {
  const client = await (await Rig.start()).connect();
  client.submitOneWay(client.sendOf('temp-queue://absent', 'lost'));
  await client.send(A, 'next');
  assert.deepEqual(
    client.failures.map(({ code }) => code),
    ['destination-missing'],
  );
});

testInAnyOrder('a connection is not read while its send credit is spent', async (rig) => {
  const client = await rig.connect();
  await client.send(A, 'first');
  rig.isStoreHeld = true;
  let sent = 0;
  for (; client.isReading && sent < 100; sent++) {
    client.submitOneWay(client.sendOf(A, '', { body }));
    await rig.settle();
  }
  assert.equal(sent, SEND_CREDIT_BYTES / BLOCK_BYTES);
  rig.isStoreHeld = false;
  await rig.settle();
  assert.equal(client.isReading, true);
  assert.equal(queueReport(rig, A).waiting, sent + 1);
});

void test('a message larger than the credit is admitted', async () => {
  const rig = await Rig.start();
  const client = await rig.connect();
  const consumer = await client.consume(A);
  await client.send(A, '', { body: Buffer.alloc(SEND_CREDIT_BYTES + 1) });
  assert.deepEqual([consumer.received.length, client.isReading], [1, true]);
});

void test('a connection is not read while too many requests wait, and is again once they are through', async () => {
  const rig = await Rig.start();
  const client = await rig.connect();
  await client.send(A, 'one');
  const [closing, consumer] = [await client.consume(A), await client.consume('queue://B', { prefetch: 0 })];
  rig.isStoreHeld = true;
  client.submitOneWay({ kind: 'removeConsumer', consumer: closing, lastSeen: 'unknown' });
  for (let count = 0; count < MAX_UNANSWERED_REQUESTS; count++)
    client.submitOneWay({ kind: 'pull', consumer, timeout: 0 });
  await rig.settle();
  assert.equal(client.isReading, false);
  rig.isStoreHeld = false;
  await rig.settle();
  assert.equal(client.isReading, true);
});

void test('a client that asks and never reads the answers is not read either', async () => {
  const client = await (await Rig.start()).connect();
  client.congested = true;
  for (let count = 0; count < MAX_UNANSWERED_REQUESTS; count++) client.ask({ kind: 'sync' });
  assert.equal(client.isReading, false);
  client.congested = false;
  client.drain();
  assert.equal(client.isReading, true);
});

for (const destination of [A, 'queue://*'] as const) {
  testInAnyOrder(`a client that stops reading ${destination} leaves the messages in the backlog`, async (rig) => {
    const [producer, client] = [await rig.connect(), await rig.connect()];
    const consumer = await client.consume(destination);
    client.congested = true;
    await producer.send(A, numbers(0, 20), { body });
    assert.ok(consumer.received.length <= DISPATCH_ALLOWANCE_BYTES / BLOCK_BYTES);
    assert.equal(queueReport(rig, A).waiting, 20 - consumer.received.length);
    client.congested = false;
    client.drain();
    await rig.settle();
    assert.equal(consumer.received.length, 20);
  });
}
