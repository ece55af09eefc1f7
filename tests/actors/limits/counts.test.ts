import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Destination } from '../../../model/destination/destination.js';
import { MAX_COPIED_BYTES, MAX_GROUP_CHARACTERS, MAX_JOB_BROWSES } from '../../../model/limits.js';
import { numbers, type Client } from '../client.js';
import {
  afterRestart,
  DLQ,
  connectConsumer,
  poison,
  QUEUE,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from '../consuming/support.js';
import { BEGIN, COMMIT, destinationReport, withLimits, trySend, outcomeOf } from '../producing/support.js';
import { Rig } from '../rig.js';
import { addProducer, contentsOf, exists, SCHEDULING, withProperties } from '../services/support.js';

const refused = (attempt: Promise<unknown>, reason: RegExp) =>
  assert.rejects(attempt, { code: 'limit-reached', reason });
const create = (client: Client, destination: Destination) => client.call({ kind: 'createDestination', destination });
const queues = (count: number) => numbers(0, count).map((name): Destination => `queue://${name}`);

scenario(
  'a connection makes so many destinations',
  { bounds: { destinationsPerConnection: 2 } },
  async (client, rig) => {
    await client.send('queue://A', 'a');
    await create(client, 'temp-queue://mine');
    await refused(client.send('queue://B', 'b'), /"queue:\/\/B" cannot be made: a connection may make at most 2/);
    await refused(client.consume('topic://B'), /at most 2/);

    await (await rig.connect()).send('queue://B', 'from another');
    await client.send('queue://B', 'b');
    await client.call({ kind: 'deleteDestination', destination: 'temp-queue://mine' });
    await create(client, 'queue://C');
    await refused(create(client, 'queue://D'), /at most 2/);

    await client.close();
    const again = rig.open();
    await again.call({ kind: 'connect', clientId: 'main', connectionId: client.connectionId, reconnect: true });
    await create(again, 'queue://D');
  },
);

scenario(
  'a broker that is full of destinations still has dead letters',
  { bounds: { destinations: 1 } },
  async (client) => {
    await client.send(QUEUE, 'bad');
    await refused(create(client, 'queue://B'), /the broker has 1 destinations/);
    await poison(await client.consume(QUEUE), 'bad');
    assert.deepEqual(await contentsOf(client, DLQ), [['bad']]);
  },
);

scenario(
  'consumers and producers count for each part',
  { bounds: { consumers: 3, producers: 3 } },
  async (client, rig) => {
    const composite = await client.consume(queues(2));
    await refused(client.consume(['queue://X', 'queue://Y']), /at most 3 consumers/);
    await client.consume(QUEUE);
    await refused(client.consume(QUEUE), /at most 3 consumers/);
    await composite.close();
    await client.consume(queues(2));

    await addProducer(client, queues(2), 1);
    await addProducer(client, [], 2);
    await addProducer(client, [], 2);
    await refused(addProducer(client, ['queue://X'], 3), /at most 3 producers/);
    await client.call({ kind: 'removeProducer', id: `${client.connectionId}:1:1` });
    await addProducer(client, queues(2), 3);
    assert.ok(!exists(rig, 'queue://X'));
  },
);

scenario("a connection's selectors share a bound", { bounds: { declaredCharacters: 100 } }, async (client, rig) => {
  const options = { selector: `a = '${'x'.repeat(50)}'` };
  const first = await client.consume(QUEUE, options);
  await refused(client.consume(QUEUE, options), /100 characters in all/);
  await connectConsumer(rig, QUEUE, options);
  await first.close();
  await client.consume(QUEUE, options);
});

scenario('durable subscriptions are counted', { bounds: { durables: 3, durablesPerClient: 2 } }, async (first, rig) => {
  for (const durableName of ['a', 'b']) await subscribeAndLeave(first, TOPIC, { durableName });
  const client = await afterRestart(rig);
  await refused(client.consume(TOPIC, { durableName: 'c' }), /A client id may have at most 2/);
  await subscribeAndLeave(client, TOPIC, { durableName: 'a', selector: 'changed' });
  await connectConsumer(client.rig, TOPIC, { durableName: 'a' });
  await refused(connectConsumer(client.rig, TOPIC, { durableName: 'a' }), /The broker has 3/);
  await client.call({ kind: 'deleteSubscription', name: 'b' });
  await client.consume(TOPIC, { durableName: 'c' });
});

for (const durableName of [null, 'd']) {
  const kind = durableName === null ? 'wildcard consumers' : 'durable subscriptions';
  scenario(`the matches of ${kind} are counted`, { bounds: { matches: 3 } }, async (client, rig) => {
    for (const name of ['A', 'B']) await create(client, `topic://${name}`);
    const first = await client.consume('topic://*', { durableName });
    await refused(connectConsumer(rig, 'topic://*', { durableName }), /It matches 2 destinations/);
    await create(client, 'topic://C');
    await refused(create(client, 'topic://D'), /have 3 matches/);
    await create(client, 'temp-queue://mine');

    await first.close();
    if (durableName !== null) await client.call({ kind: 'deleteSubscription', name: durableName });
    const second = await connectConsumer(rig, 'topic://*', { durableName });
    await client.send('topic://C', 'heard');
    assert.deepEqual(second.texts, ['heard']);
  });
}

scenario('XA branches are counted over all connections', { bounds: { branches: 1 } }, async (client, rig) => {
  const other = await rig.connect();
  await client.call({ kind: 'beginBranch', xid: 'x' });
  await refused(other.call({ kind: 'beginBranch', xid: 'y' }), /has 1 XA branches/);
  await client.crash();
  await other.call({ kind: 'beginBranch', xid: 'y' });
});

scenario('a transaction does not gather closed consumers without end', { bounds: { consumers: 2 } }, async (client) => {
  await client.send(QUEUE, numbers(0, 3));
  await client.call(BEGIN);
  for (const text of numbers(0, 3)) {
    const consumer = await client.consume(QUEUE);
    const held = consumer.acknowledge(text, { transaction: 'tx' });
    await (text === '2' ? refused(held, /at most 2 consumers/) : held);
    await consumer.close();
  }
  await client.call(COMMIT);
  assert.deepEqual(await contentsOf(client, QUEUE), [['2']]);
});

scenario('one send is not copied without bound, now or later', { attributes: SCHEDULING }, async (client, rig) => {
  const body = Buffer.alloc(MAX_COPIED_BYTES / 512);
  for (const options of [{}, withProperties({ AMQ_SCHEDULED_DELAY: 1 })]) {
    const send = client.sendOf('queue://0', '', { ...options, body });
    assert.ok(send.kind === 'send');
    await refused(client.call({ ...send, composite: queues(512) }), /512 copies of \d+ bytes are over the limit/);
  }
  assert.equal(rig.store.liveBytes, 0);
});

scenario('long names in a message count as memory', withLimits({ cursor: 'vm' }), async (client, rig) => {
  await client.send(QUEUE, 'a', { headers: { replyTo: `queue://${'r'.repeat(30_000)}` } });
  assert.ok(rig.memoryBytes > 30_000);
});

scenario(
  'a destination remembers so many refused producers',
  {
    ...withLimits({ policy: 'memoryLimit="1kb" sendFailIfNoSpace="true"', cursor: 'vm' }),
    bounds: { refusedProducers: 2 },
  },
  async (client, rig) => {
    await client.send(QUEUE, 'fills it');
    for (const number of numbers(0, 5)) {
      assert.equal(outcomeOf(await trySend(client, QUEUE, 'x', { producerId: `ID:p:1:${number}` })), 'limit-reached');
    }
    assert.equal(destinationReport(rig, QUEUE).blocked.length, 2);
  },
);

test('groups with long ids are forgotten sooner', async () => {
  const rig = await Rig.start({ shards: 1 });
  const client = await rig.connect();
  await client.consume(QUEUE);
  const send = (number: string) => {
    const groupId = number.padEnd(MAX_GROUP_CHARACTERS / 10, '-');
    return client.send(QUEUE, number, { persistent: false, headers: { groupId } });
  };
  const warnings = () => rig.logs.filter(({ text }) => text.includes('groups')).length;
  for (const number of numbers(0, 10)) await send(number);
  assert.equal(warnings(), 0);
  await send('10');
  assert.equal(warnings(), 1);
});

test('so many browses of the jobs may wait for room', async () => {
  const policies = '<policyEntry tempQueue="true" memoryLimit="1kb"/>';
  const rig = await Rig.start({ attributes: SCHEDULING, policies });
  const client = await rig.connect();
  const replyTo = 'temp-queue://mine';
  await create(client, replyTo);
  await client.send(replyTo, 'fills it');
  await client.send(QUEUE, 'job', withProperties({ AMQ_SCHEDULED_DELAY: 1000 }));
  const order = withProperties({ AMQ_SCHEDULER_ACTION: 'BROWSE' }, { headers: { replyTo } });
  const browse = () => client.send('topic://ActiveMQ.Scheduler.Management', '', order);
  for (let count = 0; count < MAX_JOB_BROWSES; count++) await browse();
  await refused(browse(), /At most 100 browses/);
  await client.call({ kind: 'deleteDestination', destination: replyTo });
  await create(client, replyTo);
  await browse();
});
