import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Rig } from './rig.js';
import { contentsAfterRestart } from './scenarios.js';
import { UnreliableStore } from './unreliable-store.js';

const [A, B, DLQ] = ['queue://A', 'queue://B', 'queue://ActiveMQ.DLQ'] as const;
const FAILED = { code: 'store-failed', reason: /no space left/ };
/** Longer than any pause before the store is tried again. */
const RECOVERY_MS = 6000;

/** A consumer has the message "old" when the disk fills up. */
async function brokenDisk() {
  const store = new UnreliableStore();
  const rig = await Rig.start({ store });
  const client = await rig.connect();
  await client.call({ kind: 'createDestination', destination: B });
  await client.send(A, 'old');
  const consumer = await client.consume(A);
  store.failsWrites = true;
  const mend = () => {
    store.failsWrites = false;
    return rig.advance(RECOVERY_MS);
  };
  return { rig, client, consumer, mend };
}

void test('a send that cannot be stored fails, is logged, and is never delivered', async () => {
  const { rig, client, consumer, mend } = await brokenDisk();
  client.submitOneWay(client.sendOf(A, 'unawaited'));
  await assert.rejects(client.send(A, 'awaited'), FAILED);
  assert.deepEqual(
    client.failures.map(({ code }) => code),
    ['store-failed'],
  );
  assert.ok(rig.logs.some(({ level, text }) => level === 'error' && text.includes('no space left')));
  await mend();
  await client.send(A, 'new');
  assert.deepEqual(consumer.texts, ['old', 'new']);
});

void test('non-persistent messages flow on, even behind one that fails', async () => {
  const { client, consumer } = await brokenDisk();
  client.submitOneWay(client.sendOf(A, 'stored'));
  await client.send(A, 'fleeting', { persistent: false });
  assert.deepEqual(consumer.texts, ['old', 'fleeting']);
});

for (const verdict of ['consumed', 'poisoned'] as const) {
  void test(`a message ${verdict} meanwhile is not confirmed, and is settled once the store is back`, async () => {
    const { rig, consumer, mend } = await brokenDisk();
    await assert.rejects(consumer.acknowledge('old', { verdict }), FAILED);
    await rig.advance(RECOVERY_MS);
    await mend();
    assert.deepEqual([consumer.texts, rig.memoryBytes], [['old'], 0]);
    assert.deepEqual(await contentsAfterRestart(rig, A, DLQ), [[], verdict === 'poisoned' ? ['old'] : []]);
  });
}

void test("a consumer's close does not vouch for an acknowledgement that is not stored", async () => {
  const { rig, client, consumer } = await brokenDisk();
  client.submitOneWay(consumer.acknowledgementOf('old'));
  await assert.rejects(consumer.close(), FAILED);
  assert.deepEqual(
    rig.reports().filter(({ kind }) => kind === 'consumer'),
    [],
  );
});

void test("nor does a connection's, which frees its client id all the same", async () => {
  const { rig, client, consumer } = await brokenDisk();
  client.submitOneWay(consumer.acknowledgementOf('old'));
  await assert.rejects(client.close(), FAILED);
  await rig.connect(client.connectionId);
});

void test('a commit that cannot be stored is rolled back on every shard, and can be done again', async () => {
  const { rig, client, consumer, mend } = await brokenDisk();
  const transfer = async () => {
    await client.call({ kind: 'begin', transaction: 'tx', mayRepeat: false });
    await consumer.acknowledge('old', { transaction: 'tx' });
    await client.send(B, 'moved', { transaction: 'tx' });
    await client.call({ kind: 'commit', transaction: 'tx', awaited: true });
  };
  await assert.rejects(transfer(), { ...FAILED, code: 'transaction-rolled-back' });
  await mend();
  await transfer();
  assert.deepEqual(await contentsAfterRestart(rig, A, B), [[], ['moved']]);
});

void test('a destination is neither made nor confirmed deleted until the store is back', async () => {
  const { rig, client, mend } = await brokenDisk();
  await assert.rejects(client.consume('queue://new'), FAILED);
  const deletion = client.ask({ kind: 'deleteDestination', destination: B });
  await rig.advance(RECOVERY_MS);
  assert.equal(deletion.failure, undefined);
  await mend();
  assert.equal(deletion.failure, null);
  await client.consume('queue://new');
  const { destinations } = await rig.store.catalog();
  assert.deepEqual(
    destinations.map(({ destination }) => destination),
    [A, 'queue://new'],
  );
});

void test('a page that cannot be read is not skipped, but logged and read again', async () => {
  const store = new UnreliableStore();
  const rig = await Rig.start({ store });
  const client = await rig.connect();
  await client.send(A, 'paged');
  store.failsReads = true;
  const consumer = await client.consume(A);
  await client.send(A, 'later', { persistent: false });
  assert.deepEqual(consumer.texts, []);
  assert.match(rig.logs.at(-1)?.text ?? '', /input\/output error/);
  store.failsReads = false;
  await rig.advance(RECOVERY_MS);
  assert.deepEqual(consumer.texts, ['paged', 'later']);
});
