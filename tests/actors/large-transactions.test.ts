import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { XaOperation } from '../../actors/client.js';
import { numbers, type Client } from './client.js';
import { Rig } from './rig.js';
import { queueReport, stepUntil, contentsAfterRestart, testInAnyOrder } from './scenarios.js';
import { UnreliableStore } from './unreliable-store.js';

const [IN, A, B, TOPIC] = ['queue://in', 'queue://A', 'queue://B', 'topic://T'] as const;
const transaction = 'tx';
const BEGIN = { kind: 'begin', transaction, mayRepeat: false } as const;
const COMMIT = { kind: 'commit', transaction, awaited: true } as const;
/** Three messages make a piece. */
const SMALL_STEPS = { bounds: { writeBatchBytes: 3000 } };
const TEXTS = numbers(0, 20);
const [UNDONE, DONE] = [
  [TEXTS, [], []],
  [[], TEXTS, ['b']],
];

async function transfer(rig: Rig, isBranch = false) {
  const client = await rig.connect();
  await client.send(IN, TEXTS);
  const consumer = await client.consume(IN);
  await client.call(isBranch ? { kind: 'beginBranch', xid: transaction } : BEGIN);
  await consumer.acknowledge('19', { transaction });
  await client.send(A, TEXTS, { transaction });
  await client.send(B, 'b', { transaction });
  return client;
}

function advance(client: Client, step: XaOperation) {
  return client.ask({ kind: 'advanceBranch', xid: transaction, step });
}

void test('a large commit is whole or absent, at whichever step the broker is killed', async () => {
  for (let steps = 0, isConfirmed = false; !isConfirmed; steps++) {
    const rig = await Rig.start(SMALL_STEPS);
    const answer = (await transfer(rig)).ask(COMMIT);
    for (let step = 0; step < steps; step++) assert.ok(await rig.step());
    isConfirmed = answer.failure === null;
    const found = await contentsAfterRestart(rig, IN, A, B);
    assert.deepEqual(found, isConfirmed || found[0]?.length === 0 ? DONE : UNDONE);
  }
});

testInAnyOrder(
  'a large branch is prepared, outlasts a restart, and is committed',
  async (rig) => {
    const prepared = advance(await transfer(rig, true), 'prepare');
    await rig.settle();
    const restarted = await rig.restart();
    const committed = advance(await restarted.connect(), 'commit');
    await restarted.settle();
    assert.deepEqual([prepared.failure, committed.failure], [null, null]);
    assert.deepEqual(await contentsAfterRestart(restarted, IN, A, B), DONE);
  },
  () => SMALL_STEPS,
);

testInAnyOrder(
  'subscribers get a large commit in order, whatever is stored of it',
  async (rig) => {
    const [reader, client] = [await rig.connect('reader'), await rig.connect()];
    const consumers = [
      await reader.consume(TOPIC),
      await reader.consume(TOPIC, { durableName: 'd' }),
      await reader.consume(A),
    ];
    await client.call(BEGIN);
    for (const destination of [TOPIC, A]) {
      for (const text of TEXTS) await client.send(destination, text, { transaction, persistent: Number(text) % 7 < 4 });
    }
    await client.call(COMMIT);
    for (const consumer of consumers) {
      assert.deepEqual(consumer.texts, TEXTS);
      await consumer.acknowledge('19');
    }
    assert.deepEqual([rig.memoryBytes, rig.store.liveBytes], [0, 0]);
  },
  () => SMALL_STEPS,
);

void test("others' sends are confirmed while a large commit is stored, and it stays counted", async () => {
  const rig = await Rig.start(SMALL_STEPS);
  const [client, other] = [await rig.connect(), await rig.connect()];
  const many = numbers(0, 300);
  await client.call(BEGIN);
  await client.send(A, many, { transaction });
  const before = rig.memoryBytes;
  const commit = client.ask(COMMIT);
  for (let step = 0; step < 20; step++) await rig.step();
  const early = other.ask(other.sendOf(A, 'early'));
  await stepUntil(rig, () => early.failure === null);
  assert.deepEqual([commit.failure, rig.memoryBytes], [undefined, before]);
  await stepUntil(rig, () => queueReport(rig, A).waiting > 1);
  other.submitOneWay(other.sendOf(A, 'late'));
  await rig.settle();
  assert.deepEqual((await other.consume(A)).texts, ['early', ...many, 'late']);
});

void test('a large commit that the store fails is rolled back, and the next one goes through', async () => {
  const store = new UnreliableStore();
  const rig = await Rig.start({ ...SMALL_STEPS, store });
  const client = await transfer(rig);
  store.failsWrites = true;
  await assert.rejects(client.call(COMMIT), { code: 'transaction-rolled-back' });
  store.failsWrites = false;
  await client.call(BEGIN);
  await client.send(A, numbers(50, 60), { transaction });
  await client.call(COMMIT);
  await client.close();
  assert.equal(queueReport(rig, A).memoryBytes, 0);
  assert.deepEqual(await contentsAfterRestart(rig, IN, A, B), [TEXTS, numbers(50, 60), []]);
});

testInAnyOrder(
  'a queue may be deleted at any moment of a large commit',
  async (rig) => {
    const [client, other] = [await rig.connect(), await rig.connect()];
    await client.call(BEGIN);
    await client.send(A, numbers(0, 40), { transaction, persistent: false });
    await client.send(B, TEXTS, { transaction });
    const commit = client.ask(COMMIT);
    for (let steps = rig.random(100); steps > 0; steps--) await rig.step();
    await other.call({ kind: 'deleteDestination', destination: A });
    assert.deepEqual([commit.failure, rig.memoryBytes], [null, 0]);
    assert.deepEqual(await contentsAfterRestart(rig, B), [TEXTS]);
  },
  () => SMALL_STEPS,
);
