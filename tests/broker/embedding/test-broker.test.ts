import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { startTestBroker, type TestBrokerOptions } from '../../../broker/testing/index.js';
import { connect, type ConnectOptions } from '../../../client/index.js';
import { temporaryFolder } from '../../support/broker-process.js';

const START = Date.UTC(2030, 0, 1);
const HOUR = 3_600_000;

async function start(t: TestContext, options: TestBrokerOptions = {}, clientOptions: ConnectOptions = {}) {
  const broker = await startTestBroker({ now: START, log: () => {}, ...options });
  t.after(() => broker.stop());
  const connection = await connect(broker.url, { onError: () => {}, ...clientOptions });
  const textsIn = async (queue: string) => (await broker.messages(queue)).map((message) => message.text());
  return { broker, clock: broker.clock, connection, textsIn };
}

test('messages of every kind of send arrive while time stands still', async (t) => {
  const { clock, connection } = await start(t, {}, { useAsyncSend: true, dispatchAsync: false });
  const consumer = await connection.consume('q');
  await connection.send('q', 'persistent');
  await connection.send('q', 'fleeting', { persistent: false });
  await connection.transaction((transaction) => transaction.send('q', 'committed'));
  const received = [await consumer.receive(), await consumer.receive(), await consumer.receive()];
  assert.deepEqual(received.map((message) => message?.text() ?? '').sort(), ['committed', 'fleeting', 'persistent']);
  assert.deepEqual([received[0]?.timestamp, clock.now()], [START, START]);
});

test('a look at a queue shows what waits and what is unacknowledged, and changes nothing', async (t) => {
  const { broker, connection, textsIn } = await start(t);
  for (const text of ['a', 'b', 'c']) await connection.send('queue://q', text, { properties: { text } });
  const consumer = await connection.consume('q', { prefetchSize: 1 });
  const first = await consumer.receive();
  assert.deepEqual(
    [await textsIn('q'), await textsIn('queue://q')],
    [
      ['a', 'b', 'c'],
      ['a', 'b', 'c'],
    ],
  );
  await first?.ack();
  const [next] = await broker.messages('q');
  assert.deepEqual([next?.properties, next?.deliveryCount, next?.destination], [{ text: 'b' }, 1, 'queue://q']);
  assert.equal((await consumer.receive())?.redelivered, false);
  assert.deepEqual(await textsIn('missing'), []);
  for (const name of ['topic://t', 'a,b', 'a.>', '']) await assert.rejects(broker.messages(name), TypeError);
});

test('a look at a queue is announced to nobody', async (t) => {
  const { broker, connection } = await start(t, { destinations: ['q'] });
  const heard: string[] = [];
  await connection.handle('topic://ActiveMQ.Advisory.>', ({ destination }) => heard.push(destination));
  await broker.settle();
  heard.length = 0;
  await Promise.all([broker.messages('q'), broker.messages('missing')]);
  assert.equal(heard.length, 0);
  await connection.consume('q');
  await broker.settle();
  assert.deepEqual(heard, ['topic://ActiveMQ.Advisory.Consumer.Queue.q']);
});

test('it shows a temporary queue, and a queue far larger than its memory', async (t) => {
  const { connection, textsIn } = await start(t, { memoryLimit: '200 kb' });
  const temporary = await connection.createTemporary('queue');
  await connection.send(temporary, 'brief');
  assert.deepEqual(await textsIn(temporary), ['brief']);
  const texts = Array.from({ length: 3000 }, (_, index) => String(index).padEnd(500));
  for (const persistent of [true, false]) {
    for (const text of texts) await connection.send(`deep.${persistent}`, text, { persistent });
    assert.deepEqual(await textsIn(`deep.${persistent}`), texts);
  }
});

test('a delay and its repeats follow the clock', async (t) => {
  const { clock, connection } = await start(t);
  const times: number[] = [];
  await connection.handle('q', () => times.push((clock.now() - START) / HOUR));
  await connection.send('q', 'x', { delay: HOUR, period: 24 * HOUR, repeat: 2 });
  await clock.advance(HOUR - 1);
  assert.deepEqual(times, []);
  await clock.advanceTo(new Date(Date.UTC(2030, 0, 31)));
  assert.deepEqual(times, [1, 25, 49]);
});

test('a time to live counts from the virtual time of the send', async (t) => {
  const { clock, connection, textsIn } = await start(t);
  await clock.advance(5 * HOUR);
  await connection.send('q', 'x', { timeToLive: HOUR });
  await clock.advance(HOUR);
  assert.deepEqual([await textsIn('q'), await textsIn('ActiveMQ.DLQ')], [['x'], []]);
  await clock.advance(30_000);
  assert.deepEqual([await textsIn('q'), await textsIn('ActiveMQ.DLQ')], [[], ['x']]);
});

test("the client's redeliveries, and a handler's own waits, follow the clock", async (t) => {
  const redeliveryPolicy = { maximumRedeliveries: 7, initialRedeliveryDelay: HOUR, redeliveryDelay: HOUR };
  const { clock, connection, textsIn } = await start(t, {}, { redeliveryPolicy });
  const hours: number[] = [];
  await connection.handle('q', async () => {
    hours.push((clock.now() - START) / HOUR);
    await clock.sleep(HOUR);
    throw new Error('no');
  });
  await connection.send('q', 'x');
  await clock.advance(15 * HOUR - 1);
  assert.deepEqual([hours, await textsIn('ActiveMQ.DLQ')], [[0, 2, 4, 6, 8, 10, 12, 14], []]);
  await clock.advance(1);
  assert.deepEqual(await textsIn('ActiveMQ.DLQ'), ['x']);
});

test("the broker's redeliveries follow the clock", async (t) => {
  const redeliveryPolicy = { maximumRedeliveries: 2, initialRedeliveryDelay: HOUR, redeliveryDelay: HOUR };
  const { clock, connection, textsIn } = await start(t, { redeliveryPolicy });
  const hours: number[] = [];
  await connection.handle('q', (message) => {
    hours.push((clock.now() - START) / HOUR);
    return message.deadLetter();
  });
  await connection.send('q', 'x');
  await clock.advance(24 * HOUR);
  assert.deepEqual([hours, await textsIn('ActiveMQ.DLQ')], [[0, 1, 2], ['x']]);
});

for (const prefetchSize of [0, 10]) {
  test(`a receive with a prefetch of ${prefetchSize} times out by the clock, and idle years close no connection`, async (t) => {
    const { clock, connection, textsIn } = await start(t);
    const consumer = await connection.consume('empty', { prefetchSize });
    const endedAt = consumer.receive({ timeout: HOUR }).then((message) => [message, clock.now() - START]);
    await clock.advance(2 * 365 * 24 * HOUR);
    assert.deepEqual(await endedAt, [null, HOUR]);
    await connection.send('q', 'still here');
    assert.deepEqual(await textsIn('q'), ['still here']);
  });
}

test('advances take turns, and time never goes back', async (t) => {
  const { clock } = await start(t);
  await Promise.all([clock.advance(10), clock.advance(5)]);
  for (const span of [-1, 0.5, NaN, Infinity]) await assert.rejects(clock.advance(span), RangeError);
  await assert.rejects(clock.advanceTo(START), RangeError);
  await clock.sleep(0);
  assert.equal(clock.now(), START + 15);
});

test('a wait of a fraction of a millisecond ends at a whole one', async (t) => {
  const { clock, connection } = await start(t);
  const consumer = await connection.consume('jobs');
  const sent = consumer.receive({ timeout: 100 / 3 }).then(() => connection.send('jobs', 1));
  await clock.advance(100);
  await sent;
  assert.equal((await consumer.receive())?.timestamp, START + 34);
});

test('brokers share neither messages nor time', async (t) => {
  const [one, other] = [await start(t), await start(t)];
  await one.connection.send('q', 'x');
  await one.clock.advance(HOUR);
  assert.deepEqual([await other.textsIn('q'), other.clock.now()], [[], START]);
});

test('a stop ends its clients, even one whose send waits for room, and frees its name', async (t) => {
  const { broker, connection } = await start(t, { name: 'full', storeLimit: 100 });
  await connection.send('q', 'x'.repeat(200));
  const refused = assert.rejects(connection.send('q', 'waits'));
  await broker.settle();
  await broker[Symbol.asyncDispose]();
  await Promise.all([refused, connection.closed]);
  await start(t, { name: 'full' });
});

test('it asks for passwords, and a look at a queue needs none', async (t) => {
  const user = { username: 'ann', password: 'secret' };
  const { broker, connection, textsIn } = await start(t, { users: [user] }, user);
  await assert.rejects(connect(broker.url, { ...user, password: 'wrong' }), /password/);
  await connection.send('q', 'x');
  assert.deepEqual(await textsIn('q'), ['x']);
});

test('it follows the policies of an activemq.xml', async (t) => {
  const configFile = join(temporaryFolder(t), 'activemq.xml');
  const entries = '<policyEntries><policyEntry queue=">" prioritizedMessages="true"/></policyEntries>';
  writeFileSync(
    configFile,
    `<broker><destinationPolicy><policyMap>${entries}</policyMap></destinationPolicy></broker>`,
  );
  const { connection, textsIn } = await start(t, { configFile });
  for (const priority of [1, 9]) await connection.send('q', String(priority), { priority });
  assert.deepEqual(await textsIn('q'), ['9', '1']);
});
