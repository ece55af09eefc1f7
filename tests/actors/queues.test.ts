import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { ConsumerOptions } from '../../actors/client.js';
import { numbers } from './client.js';
import { Rig } from './rig.js';
import { queueReport, contentsAfterRestart, testInAnyOrder } from './scenarios.js';

const A = 'queue://A';
const DLQ = 'queue://ActiveMQ.DLQ';

async function consumerOf(count: number, options: Partial<ConsumerOptions> = {}) {
  const rig = await Rig.start();
  const client = await rig.connect();
  await client.send(A, numbers(0, count));
  return { rig, client, consumer: await client.consume(A, options) };
}

void test('a restart keeps exactly the persistent messages that were not acknowledged', async () => {
  const rig = await Rig.start();
  const client = await rig.connect();
  await client.send('queue://A', numbers(0, 5));
  await client.send('queue://A', 'fleeting', { persistent: false });
  const consumer = await client.consume('queue://A');
  assert.deepEqual(consumer.texts, [...numbers(0, 5), 'fleeting']);
  await consumer.acknowledge('1');

  const heir = await (await (await rig.restart()).connect()).consume('queue://A');
  assert.deepEqual(heir.texts, numbers(2, 5));
});

testInAnyOrder('competing consumers take turns, and each message goes to one', async (rig) => {
  const first = await (await rig.connect()).consume(A);
  const second = await (await rig.connect()).consume(A);
  await (await rig.connect()).send(A, numbers(0, 6));
  assert.deepEqual(first.texts, ['0', '2', '4']);
  assert.deepEqual(second.texts, ['1', '3', '5']);
});

void test('an acknowledgement covers one message, a range, or all up to one', async () => {
  const { rig, consumer } = await consumerOf(9);
  await consumer.acknowledge('7', { first: 'only' });
  await consumer.acknowledge('5', { first: { by: 'dispatch', dispatch: consumer.find('3').dispatch }, count: 3 });
  await consumer.acknowledge('1', { first: 'oldest', count: 2 });
  assert.deepEqual(await contentsAfterRestart(rig, A), [['2', '6', '8']]);
});

void test("the usual acknowledgement follows the consumer's mode", async () => {
  for (const acknowledgesIndividually of [false, true]) {
    const { rig, consumer } = await consumerOf(3, { acknowledgesIndividually });
    await consumer.acknowledge('1', { first: 'usual' });
    assert.deepEqual(await contentsAfterRestart(rig, A), [acknowledgesIndividually ? ['0', '2'] : ['2']]);
  }
});

void test('an acknowledgement may name its message by id, with a stale hint or no consumer', async () => {
  const { rig, consumer } = await consumerOf(3);
  const { producerId, sequence } = consumer.find('1').message.envelope;
  const staleHint = consumer.find('0').dispatch;
  await consumer.acknowledge('1', { first: 'only', last: { by: 'id', dispatch: staleHint, producerId, sequence } });
  const last = { by: 'text', messageId: `${producerId}:3` } as const;
  await consumer.acknowledge('2', { first: 'only', consumer: null, last });
  assert.deepEqual(await contentsAfterRestart(rig, A), [['0']]);
});

void test('an acknowledgement that does not fit is refused and consumes nothing', async () => {
  const { rig, consumer } = await consumerOf(4);
  await consumer.acknowledge('0');
  const unmatched = { code: 'acknowledgement-unmatched' };
  const from = (text: string) => ({ by: 'dispatch', dispatch: consumer.find(text).dispatch }) as const;
  await assert.rejects(consumer.acknowledge('0'), unmatched);
  await assert.rejects(consumer.acknowledge('0', { consumer: null }), unmatched);
  await assert.rejects(consumer.acknowledge('2', { count: 3 }), unmatched);
  await assert.rejects(consumer.acknowledge('2', { first: from('0') }), unmatched);
  await assert.rejects(consumer.acknowledge('2', { first: from('3') }), unmatched);
  assert.deepEqual(await contentsAfterRestart(rig, A), [numbers(1, 4)]);
});

void test('without acknowledgements, a message is consumed once the socket has taken it', async () => {
  const { rig, client, consumer } = await consumerOf(2, { autoAcknowledge: true });
  client.congested = true;
  await client.send(A, 'stuck');
  assert.deepEqual(consumer.texts, ['0', '1', 'stuck']);
  await client.crash();
  assert.deepEqual(await contentsAfterRestart(rig, A), [['stuck']]);
});

void test('a consumer that closes returns its messages, of which those it saw count as redelivered', async () => {
  const { client, consumer } = await consumerOf(4);
  await consumer.close(consumer.find('1').dispatch);
  await client.send(A, '4');
  const heir = await client.consume(A);
  assert.deepEqual(heir.texts, numbers(0, 5));
  assert.deepEqual(
    heir.received.map(({ redeliveries }) => redeliveries),
    [1, 1, 0, 0, 0],
  );
});

testInAnyOrder('what a broken connection had goes to the next consumer, and its count is stored', async (rig) => {
  const [doomed, client] = [await rig.connect(), await rig.connect()];
  await doomed.consume(A);
  await client.send(A, ['0', '1']);
  const heir = await client.consume(A);
  await doomed.crash();
  const later = await (await (await rig.restart()).connect()).consume(A);
  for (const { received } of [heir, later]) {
    assert.deepEqual(
      received.map(({ text, redeliveries }) => `${text}:${redeliveries}`),
      ['0:1', '1:1'],
    );
  }
});

void test('a notice of redelivery keeps the message and raises its count', async () => {
  const { client, consumer } = await consumerOf(1);
  await consumer.acknowledge('0', { verdict: 'redelivered' });
  await consumer.acknowledge('0', { verdict: 'redelivered' });
  await consumer.close();
  assert.equal((await client.consume(A)).find('0').redeliveries, 2);
});

void test('poisoned and expired messages are counted, and persistent ones become dead letters', async () => {
  const { rig, client, consumer } = await consumerOf(2);
  await client.send(A, 'fleeting', { persistent: false });
  await consumer.acknowledge('0', { verdict: 'poisoned', cause: 'too bitter' });
  await consumer.acknowledge('1', { verdict: 'expired' });
  await consumer.acknowledge('fleeting', { verdict: 'poisoned' });
  const deadLetters = await client.consume(DLQ);
  assert.deepEqual(deadLetters.texts, ['0', '1']);
  const { message } = deadLetters.find('0');
  assert.equal(message.envelope.headers.originalDestination, A);
  assert.deepEqual(message.properties.get('dlqDeliveryFailureCause'), { type: 'string', value: 'too bitter' });
  const { dropped, waiting, inFlight, dequeued } = queueReport(rig, A);
  assert.deepEqual([dropped.poisoned, dropped.expired, waiting, inFlight, dequeued], [2, 1, 0, 0, 0]);
});

void test('a poisoned message is in exactly one queue, at whichever step the broker is killed', async () => {
  for (let steps = 0, isConfirmed = false; !isConfirmed; steps++) {
    const { rig, client, consumer } = await consumerOf(1);
    const answer = client.ask(consumer.acknowledgementOf('0', { verdict: 'poisoned' }));
    for (let step = 0; step < steps; step++) assert.ok(await rig.step());
    isConfirmed = answer.failure === null;
    const found = await contentsAfterRestart(rig, A, DLQ);
    assert.deepEqual(found.flat(), ['0']);
    if (isConfirmed) assert.deepEqual(found, [[], ['0']]);
  }
});

void test('a browser sees what waits and what is unacknowledged, in order, and takes nothing', async () => {
  const { rig, client, consumer } = await consumerOf(5, { prefetch: 2 });
  await consumer.acknowledge('0');
  const browser = await client.consume(A, { browser: true });
  await client.send(A, '5');
  assert.deepEqual(browser.texts, numbers(1, 5));
  assert.equal(browser.emptyDispatches, 1);
  await browser.acknowledge('4');
  assert.deepEqual(await contentsAfterRestart(rig, A), [numbers(1, 6)]);
});

testInAnyOrder('a wildcard consumer reads the queues that match, present and future', async (rig) => {
  const client = await rig.connect();
  await client.send('queue://A.old', 'old');
  const consumer = await (await rig.connect()).consume('queue://A.*');
  for (const name of ['A.new', 'A.too.deep', 'B.other']) await client.send(`queue://${name}`, name);
  assert.deepEqual(consumer.texts, ['old', 'A.new']);
  await consumer.acknowledge('A.new');
  assert.deepEqual(await contentsAfterRestart(rig, 'queue://A.>'), [['A.too.deep']]);
});

testInAnyOrder(
  'a composite consumer has one window, and gets each message once where its parts overlap',
  async (rig) => {
    const client = await rig.connect();
    await client.send(A, ['a1', 'a2']);
    await client.send('queue://B', ['b1', 'b2']);
    const consumer = await client.consume([A, 'queue://B', 'queue://*'], { prefetch: 3 });
    assert.equal(consumer.texts.length, 3);
    await consumer.acknowledge(consumer.texts[2] ?? '');
    assert.deepEqual(consumer.texts.toSorted(), ['a1', 'a2', 'b1', 'b2']);
  },
);

testInAnyOrder('a composite send puts a copy in each part, under the name of that part', async (rig) => {
  const client = await rig.connect();
  const subscriber = await client.consume('topic://T');
  const send = client.sendOf(A, 'all');
  assert.ok(send.kind === 'send');
  await client.call({ ...send, composite: [A, 'queue://B', 'topic://T'] });
  assert.equal(subscriber.find('all').message.envelope.destination, 'topic://T');
  assert.deepEqual(await contentsAfterRestart(rig, A, 'queue://B'), [['all'], ['all']]);
});

testInAnyOrder('a queue can be deleted once it has no consumer, and its messages go with it', async (rig) => {
  const client = await rig.connect();
  const consumer = await client.consume(A);
  await client.send(A, 'stored');
  await client.send(A, 'fleeting', { persistent: false });
  await assert.rejects(client.call({ kind: 'deleteDestination', destination: A }), { code: 'destination-in-use' });
  await consumer.close();
  await client.call({ kind: 'deleteDestination', destination: A });
  assert.deepEqual(
    [rig.reports().map(({ kind }) => kind), rig.memoryBytes, rig.store.liveBytes],
    [['connection'], 0, 0],
  );
  await client.send(A, 'anew');
  assert.deepEqual(await contentsAfterRestart(rig, A), [['anew']]);
});

void test('a consumer with a bad selector is refused and creates no queue', async () => {
  const rig = await Rig.start();
  await assert.rejects((await rig.connect()).consume(A, { selector: 'a = ' }), { code: 'selector-invalid' });
  assert.deepEqual(
    rig.reports().map(({ kind }) => kind),
    ['connection'],
  );
});
