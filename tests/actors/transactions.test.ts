import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MAX_TRANSACTIONS_PER_CONNECTION } from '../../model/limits.js';
import { numbers } from './client.js';
import { Rig } from './rig.js';
import { queueReport, contentsAfterRestart, testInAnyOrder } from './scenarios.js';

const [IN, A, B] = ['queue://in', 'queue://A', 'queue://B'] as const;
const transaction = 'tx';
const BEGIN = { kind: 'begin', transaction, mayRepeat: false } as const;
const COMMIT = { kind: 'commit', transaction, awaited: true } as const;
const ROLLBACK = { kind: 'rollback', transaction } as const;
const [UNDONE, DONE] = [
  [['order'], [], []],
  [[], ['a'], ['b']],
];

/** An open transaction that has consumed from one queue and sent to two others. */
async function transfer(rig: Rig) {
  const client = await rig.connect();
  await client.send(IN, 'order');
  const consumer = await client.consume(IN);
  await client.call(BEGIN);
  await consumer.acknowledge('order', { transaction });
  await client.send(A, 'a', { transaction });
  await client.send(B, 'b', { transaction });
  return { client, consumer };
}

testInAnyOrder('sends stay unseen until the commit', async (rig) => {
  const { client } = await transfer(rig);
  const watcher = await (await rig.connect()).consume([A, 'topic://T']);
  await client.send('topic://T', 'news', { transaction, persistent: false });
  assert.equal(watcher.received.length, 0);
  await client.call(COMMIT);
  assert.deepEqual(watcher.texts.toSorted(), ['a', 'news']);
  assert.deepEqual(await contentsAfterRestart(rig, IN, A, B), DONE);
});

void test('a commit across shards is whole or absent, at whichever step the broker is killed', async () => {
  for (let seed = 1; seed <= 8; seed++) {
    for (let steps = 0, isConfirmed = false; !isConfirmed; steps++) {
      const rig = await Rig.start({ seed, shards: 4 });
      const answer = (await transfer(rig)).client.ask(COMMIT);
      for (let step = 0; step < steps; step++) assert.ok(await rig.step());
      isConfirmed = answer.failure === null;
      const found = await contentsAfterRestart(rig, IN, A, B);
      assert.deepEqual(found, isConfirmed || found[0]?.length === 0 ? DONE : UNDONE);
    }
  }
});

testInAnyOrder('a rollback drops the sends, and leaves the messages with their consumer', async (rig) => {
  const { client, consumer } = await transfer(rig);
  await client.call(ROLLBACK);
  assert.deepEqual(consumer.texts, ['order']);
  assert.equal(rig.memoryBytes, consumer.find('order').message.size);
  await client.call(BEGIN);
  await consumer.acknowledge('order', { transaction });
  await client.call(COMMIT);
  assert.deepEqual(await contentsAfterRestart(rig, IN, A, B), [[], [], []]);
});

testInAnyOrder('a connection that breaks rolls its transaction back', async (rig) => {
  await (await transfer(rig)).client.crash();
  const heir = await (await rig.connect()).consume([IN, A, B]);
  assert.deepEqual(heir.texts, ['order']);
  assert.equal(heir.find('order').redeliveries, 1);
});

for (const ending of [COMMIT, ROLLBACK]) {
  testInAnyOrder(`a transaction keeps what a closed consumer acknowledged until its ${ending.kind}`, async (rig) => {
    const { client, consumer } = await transfer(rig);
    await client.send(IN, 'untouched');
    await consumer.close();
    const heir = await (await rig.connect()).consume(IN);
    assert.deepEqual(heir.texts, ['untouched']);
    await client.call(ending);
    assert.deepEqual(heir.texts, ending === COMMIT ? ['untouched'] : ['untouched', 'order']);
    assert.equal(queueReport(rig, IN).inFlight, heir.texts.length);
  });
}

testInAnyOrder('a commit that is under way goes through though its connection breaks', async (rig) => {
  const { client } = await transfer(rig);
  client.submitOneWay(COMMIT);
  await client.crash();
  assert.deepEqual(await contentsAfterRestart(rig, IN, A, B), DONE);
});

testInAnyOrder('a send that failed unheard dooms the commit', async (rig) => {
  const { client } = await transfer(rig);
  client.submitOneWay(client.sendOf('temp-queue://absent', 'lost', { transaction }));
  await assert.rejects(client.call(COMMIT), { code: 'transaction-rolled-back', reason: /absent/ });
  assert.deepEqual(await contentsAfterRestart(rig, IN, A, B), UNDONE);
});

void test('a client that heard of a failed send may still commit the rest', async () => {
  const rig = await Rig.start();
  const { client } = await transfer(rig);
  await assert.rejects(client.send('temp-queue://absent', 'lost', { transaction, awaited: true }), {
    code: 'destination-missing',
  });
  await client.call(COMMIT);
  assert.deepEqual(await contentsAfterRestart(rig, IN, A, B), DONE);
});

void test('an acknowledgement that comes after its consumer has gone dooms the commit', async () => {
  const rig = await Rig.start();
  const { client, consumer } = await transfer(rig);
  await client.send(IN, 'late');
  await consumer.close();
  client.submitOneWay(consumer.acknowledgementOf('late', { transaction }));
  await assert.rejects(client.call(COMMIT), { code: 'transaction-rolled-back' });
  assert.deepEqual(await contentsAfterRestart(rig, IN, A, B), [['order', 'late'], [], []]);
});

void test('a transaction can only consume: poison in one is refused rather than lost', async () => {
  const rig = await Rig.start();
  const { client, consumer } = await transfer(rig);
  await client.send(IN, 'bitter');
  for (const verdict of ['poisoned', 'expired', 'redelivered'] as const) {
    await assert.rejects(consumer.acknowledge('bitter', { transaction, verdict }), { code: 'unsupported' });
  }
  await client.call(COMMIT);
  assert.deepEqual(await contentsAfterRestart(rig, IN), [['bitter']]);
});

testInAnyOrder('a commit goes through when a temporary destination that it sent to has been deleted', async (rig) => {
  const owner = await rig.connect();
  await owner.call({ kind: 'createDestination', destination: 'temp-queue://reply' });
  const { client } = await transfer(rig);
  await client.send('temp-queue://reply', 'answer', { transaction });
  await owner.close();
  await client.call(COMMIT);
  assert.equal(rig.memoryBytes, 0);
  assert.deepEqual(await contentsAfterRestart(rig, IN, A, B), DONE);
});

void test('transactions of one connection are independent', async () => {
  const rig = await Rig.start();
  const { client, consumer } = await transfer(rig);
  await client.send(IN, 'second');
  await client.call({ ...BEGIN, transaction: 'other' });
  await consumer.acknowledge('second', { transaction: 'other' });
  await client.call({ ...COMMIT, transaction: 'other' });
  await client.call(ROLLBACK);
  assert.deepEqual(await contentsAfterRestart(rig, IN, A, B), UNDONE);
});

void test('a transaction has to be begun, once, and their number is bounded', async () => {
  const client = await (await Rig.start()).connect();
  for (const command of [COMMIT, ROLLBACK, client.sendOf(A, 'a', { transaction })]) {
    await assert.rejects(client.call(command), { code: 'transaction-missing' });
  }
  await client.call(BEGIN);
  await client.call({ ...BEGIN, mayRepeat: true });
  await assert.rejects(client.call(BEGIN), { code: 'illegal-state' });
  for (const name of numbers(1, MAX_TRANSACTIONS_PER_CONNECTION)) client.submitOneWay({ ...BEGIN, transaction: name });
  await assert.rejects(client.call({ ...BEGIN, transaction: 'surplus' }), { code: 'limit-reached' });
  assert.deepEqual(client.failures, []);
});
