// Client behaviour that depends on time, tested on the test broker's clock.
import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { startTestBroker } from '../../broker/testing/index.js';
import { connect, createPool, type ConnectOptions, type RedeliveryPolicy } from '../../client/index.js';
import { next, numbers, sendAll, take } from './support.js';

async function start(t: TestContext, options: ConnectOptions = {}) {
  const broker = await startTestBroker();
  const connection = await connect(broker.url, { onError: () => {}, ...options });
  t.after(() => connection.close().then(() => broker.stop()));
  return { broker, connection, clock: broker.clock };
}

async function delaysOf(t: TestContext, redeliveryPolicy: RedeliveryPolicy) {
  const { connection, clock } = await start(t, { redeliveryPolicy });
  const times: number[] = [];
  await connection.send('jobs', 1);
  await connection.handle('jobs', () => assert.fail(`${times.push(clock.now())}`));
  await clock.advance(3_600_000);
  return times.slice(1).map((time, index) => time - (times[index] ?? 0));
}

test("redelivery waits as Java's policy does", async (t) => {
  assert.deepEqual(await delaysOf(t, {}), Array(6).fill(1000));
  assert.deepEqual(await delaysOf(t, { maximumRedeliveries: 0 }), []);
  const backOff = { useExponentialBackOff: true, backOffMultiplier: 3, maximumRedeliveries: 4 };
  assert.deepEqual(await delaysOf(t, { ...backOff, maximumRedeliveryDelay: 10_000 }), [1000, 3000, 9000, 10_000]);
  assert.deepEqual(await delaysOf(t, { ...backOff, initialRedeliveryDelay: 0 }), [0, 1000, 3000, 9000]);

  const spread = await delaysOf(t, {
    useCollisionAvoidance: true,
    collisionAvoidancePercent: 5,
    maximumRedeliveries: 30,
  });
  assert.ok(new Set(spread).size > 1 && spread.every((delay) => delay >= 950 && delay <= 1050));
});

test('a cron entry is followed', async (t) => {
  const { broker, connection, clock } = await start(t);
  await connection.send('reports', 1, { cron: '*/10 * * * *' });
  assert.equal((await broker.messages('reports')).length, 0);
  await clock.advance(30 * 60_000);
  assert.equal((await broker.messages('reports')).length, 3);
});

test('optimizeAcknowledge writes at 65% of the prefetch, or after its timeout', async (t) => {
  const { broker, connection, clock } = await start(t, { optimizeAcknowledge: true, optimizeAcknowledgeTimeOut: 500 });
  await sendAll(connection, 'jobs', numbers(20));
  await take(await connection.consume('jobs', { prefetchSize: 10 }), 9);
  await clock.advance(499);
  assert.equal((await broker.messages('jobs')).length, 13);
  await clock.advance(1);
  assert.equal((await broker.messages('jobs')).length, 11);
});

test('receive() waits for its timeout, with a prefetch or without', async (t) => {
  const { connection, clock } = await start(t);
  for (const prefetchSize of [0, 10]) {
    const consumer = await connection.consume(`jobs.${prefetchSize}`, { prefetchSize });
    let outcome: unknown = 'waiting';
    void consumer.receive({ timeout: 60_000 }).then((message) => (outcome = message));
    await clock.advance(59_999);
    assert.equal(outcome, 'waiting');
    await clock.advance(1);
    assert.equal(outcome, null);
  }
});

test('without consumerExpiryCheckEnabled, a prefetched message outlives its time', async (t) => {
  const { connection, clock } = await start(t, { consumerExpiryCheckEnabled: false });
  const consumer = await connection.consume('jobs');
  await connection.send('jobs', 1, { timeToLive: 1000 });
  await clock.advance(2000);
  assert.equal((await next(consumer)).expiration, clock.now() - 1000);
});

test('a pool closes a connection that has been idle, and none that is borrowed', async (t) => {
  const { broker, clock } = await start(t);
  await using pool = createPool(broker.url, { idleTimeout: 1000 });
  const idAfter = async (borrowedFor: number, idleFor: number) => {
    const borrowed = await pool.acquire();
    await clock.advance(borrowedFor);
    await borrowed.close();
    await clock.advance(idleFor);
    return borrowed.clientId;
  };
  const first = await idAfter(5000, 999);
  assert.equal(await idAfter(5000, 1000), first);
  assert.notEqual(await idAfter(0, 0), first);
});
