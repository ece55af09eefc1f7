import assert from 'node:assert/strict';
import { messageIdOf } from '../../../model/message/envelope.js';
import { numbers, type Client } from '../client.js';
import { afterRestart, connectConsumer, QUEUE, scenario, TOPIC } from '../consuming/support.js';
import { BEGIN, COMMIT, NO_USAGE, ROLLBACK, usageOf } from '../producing/support.js';
import type { Rig } from '../rig.js';
import { testInAnyOrder } from '../scenarios.js';
import { UnreliableStore } from '../unreliable-store.js';
import { contentsOf, propertyOf, replyQueueOf, SCHEDULING, withProperties } from './support.js';

const ON = { attributes: SCHEDULING };
const MANAGEMENT = 'topic://ActiveMQ.Scheduler.Management';
const MINUTE = 60_000;

function delayed(delay: number, more: Record<string, string | number> = {}) {
  return withProperties({ AMQ_SCHEDULED_DELAY: delay, ...more });
}

function manage(client: Client, action: string, more: Record<string, string | number> = {}) {
  return client.send(MANAGEMENT, '', withProperties({ AMQ_SCHEDULER_ACTION: action, ...more }));
}

async function browseJobs(rig: Rig, more: Record<string, number> = {}) {
  const client = await rig.connect();
  const { replyTo, replies } = await replyQueueOf(client);
  replies.client.submitOneWay({ kind: 'setPrefetch', consumer: replies, prefetch: 10_000 });
  await client.send(
    MANAGEMENT,
    '',
    withProperties({ AMQ_SCHEDULER_ACTION: 'BROWSE', ...more }, { headers: { replyTo } }),
  );
  return replies;
}

scenario('a delayed message comes on time with its id, and its time to live starts then', ON, async (client, rig) => {
  const consumer = await connectConsumer(rig, QUEUE);
  await client.send(QUEUE, 'late', { ...delayed(5000, { mine: 'kept' }), expiration: rig.now + 100 });
  await client.send(QUEUE, 'sooner', delayed(1000));
  await client.send(QUEUE, 'now');
  await rig.advance(4999);
  assert.deepEqual(consumer.texts, ['now', 'sooner']);
  await rig.advance(1);
  const { envelope, properties } = consumer.find('late').message;
  assert.deepEqual([...properties.keys()], ['mine', 'scheduledJobId']);
  assert.deepEqual([envelope.timestamp, envelope.expiration], [rig.now, rig.now + 100]);
  assert.equal(messageIdOf(envelope), `${client.connectionId}:1:1:1`);
  await consumer.acknowledge('late');
  assert.deepEqual(usageOf(rig), NO_USAGE);
});

scenario('an expiry with no time to live is kept exactly', ON, async (client, rig) => {
  const consumer = await connectConsumer(rig, QUEUE);
  const last = 2n ** 63n - 1n;
  await client.send(QUEUE, 'm', { ...delayed(1), timestamp: last, expiration: last });
  await rig.advance(1);
  assert.equal(consumer.find('m').message.envelope.expiration, last);
});

scenario('without schedulerSupport the properties mean nothing', {}, async (client) => {
  await client.send(QUEUE, 'm', delayed(5000));
  assert.deepEqual(await contentsOf(client, QUEUE), [['m']]);
});

scenario('a repeating job first fires after one period, and gives each copy a new id', ON, async (client, rig) => {
  const subscriber = await connectConsumer(rig, TOPIC);
  const start = rig.now;
  await client.send(TOPIC, 'tick', withProperties({ AMQ_SCHEDULED_PERIOD: 100, AMQ_SCHEDULED_REPEAT: 2 }));
  await rig.advance(MINUTE);
  const envelopes = subscriber.received.map(({ message }) => message.envelope);
  assert.deepEqual(
    envelopes.map(({ timestamp }) => Number(timestamp) - start),
    [100, 200, 300],
  );
  assert.equal(new Set(envelopes.map(messageIdOf)).size, 3);
});

scenario('each time of a cron entry starts a round of delay, period and repeat', ON, async (client, rig) => {
  const consumer = await connectConsumer(rig, QUEUE);
  const tick = Math.ceil(rig.now / MINUTE) * MINUTE;
  const round = { AMQ_SCHEDULED_CRON: '* * * * *', AMQ_SCHEDULED_PERIOD: 1000, AMQ_SCHEDULED_REPEAT: 1 };
  await client.send(QUEUE, 'm', delayed(500, round));
  await rig.advance(tick + 2 * MINUTE - rig.now);
  const times = consumer.received.map(({ message }) => Number(message.envelope.timestamp) - tick);
  assert.deepEqual(times, [500, 1500, MINUTE + 500, MINUTE + 1500]);
});

scenario('periods that were missed while the broker was down are not made up', ON, async (client, rig) => {
  await client.send(QUEUE, 'm', withProperties({ AMQ_SCHEDULED_PERIOD: 1000, AMQ_SCHEDULED_REPEAT: -1 }));
  const again = await afterRestart(rig, { now: rig.now + MINUTE });
  await again.rig.advance(1000);
  assert.deepEqual(await contentsOf(again, QUEUE), [['m', 'm']]);
});

scenario('a schedule that cannot be used is refused with its cause', ON, async (client) => {
  for (const [properties, message] of [
    [{ AMQ_SCHEDULED_DELAY: 'soon' }, /AMQ_SCHEDULED_DELAY is "soon"/],
    [{ AMQ_SCHEDULED_PERIOD: 1, AMQ_SCHEDULED_REPEAT: 1001 }, /at most 1000/],
    [{ AMQ_SCHEDULED_DELAY: 1, AMQ_SCHEDULED_REPEAT: -1 }, /needs an AMQ_SCHEDULED_PERIOD/],
    [{ AMQ_SCHEDULED_CRON: '61 * * * *' }, /minute: 61/],
    [{ AMQ_SCHEDULED_CRON: '0 0 30 2 *' }, /never comes true/],
  ] as const) {
    await assert.rejects(client.send(QUEUE, 'm', withProperties(properties)), { code: 'message-invalid', message });
  }
  await assert.rejects(manage(client, 'BROWSE'), /needs a JMSReplyTo/);
  await assert.rejects(manage(client, 'PAUSE'), /must be BROWSE, REMOVE or REMOVEALL/);
  await client.send(QUEUE, 'beyond any calendar', withProperties({ AMQ_SCHEDULED_DELAY: '9223372036854775807' }));
});

scenario('a job in a transaction is scheduled at the commit', ON, async (client, rig) => {
  for (const ending of [ROLLBACK, COMMIT]) {
    await client.call(BEGIN);
    await client.send(QUEUE, ending.kind, { ...delayed(1000), transaction: 'tx' });
    await rig.advance(5000);
    await client.call(ending);
  }
  await rig.advance(999);
  assert.deepEqual(await contentsOf(client, QUEUE), [[]]);
  await rig.advance(1);
  assert.deepEqual(await contentsOf(client, QUEUE), [['commit']]);
});

scenario('a job goes to the virtual topic queues of the time when it fires', ON, async (client, rig) => {
  await client.send('topic://VirtualTopic.T', 'm', delayed(1000));
  const consumer = await connectConsumer(rig, 'queue://Consumer.A.VirtualTopic.T');
  await rig.advance(1000);
  assert.deepEqual(consumer.texts, ['m']);
});

scenario('a job makes its queue again, and is dropped if its temporary queue has gone', ON, async (client, rig) => {
  const owner = await rig.connect();
  await client.send((await replyQueueOf(owner)).replyTo, 'reply', delayed(1000));
  await client.send(QUEUE, 'm', delayed(1000));
  await client.call({ kind: 'deleteDestination', destination: QUEUE });
  await owner.close();
  await rig.advance(1000);
  assert.deepEqual([...(await contentsOf(client, QUEUE)), (await browseJobs(rig)).texts], [['m'], []]);
});

scenario(
  'jobs are browsed and removed by id or by due time, over many pages',
  { ...ON, shards: 2 },
  async (client, rig) => {
    const start = rig.now;
    for (const text of numbers(0, 1100)) client.submitOneWay(client.sendOf(QUEUE, text, delayed(1000 + Number(text))));
    await client.call({ kind: 'sync' });
    assert.equal(rig.memoryBytes, 0);
    const all = await browseJobs(rig);
    assert.deepEqual(all.texts, numbers(0, 1100));
    await manage(client, 'REMOVE', { scheduledJobId: propertyOf(all.find('1'), 'scheduledJobId') as string });
    await manage(client, 'REMOVEALL', { ACTION_START_TIME: start + 1004, ACTION_END_TIME: start + 2098 });
    assert.deepEqual((await browseJobs(rig, { ACTION_START_TIME: start + 1002 })).texts, ['2', '3', '1099']);
    await rig.advance(MINUTE);
    assert.deepEqual(await contentsOf(client, QUEUE), [['0', '2', '3', '1099']]);
  },
);

scenario('a resend after a failover makes no second job', ON, async (_, rig) => {
  const identity = { kind: 'connect', clientId: 'c', connectionId: 'ID:c', failsOver: true } as const;
  const sent = { ...delayed(1000), producerId: 'ID:c:1:1', sequence: 1 };
  for (const reconnect of [false, true]) {
    const client = rig.open();
    await client.call({ ...identity, reconnect });
    await client.send(QUEUE, 'm', sent);
  }
  assert.deepEqual((await browseJobs(rig)).texts, ['m']);
});

scenario('jobs wait in the store, with a warning, while schedulerSupport is off', ON, async (client, rig) => {
  await client.send(QUEUE, 'm', delayed(1000));
  const off = await afterRestart(rig, { attributes: '', now: rig.now + MINUTE });
  assert.deepEqual(await contentsOf(off, QUEUE), [[]]);
  assert.match(off.rig.logs[0]?.text ?? '', /has scheduled messages/);
  assert.deepEqual(await contentsOf(await afterRestart(off.rig, ON), QUEUE), [['m']]);
});

testInAnyOrder(
  'a kill during a firing sends the message to each destination exactly once',
  async (rig) => {
    const client = await rig.connect();
    await client.call({ ...client.sendOf(QUEUE, 'm', delayed(1000)), composite: [QUEUE, 'queue://R'] } as never);
    rig.now += 1000;
    for (let steps = rig.random(20); steps > 0; steps--) await rig.step();
    assert.deepEqual(await contentsOf(await afterRestart(rig), QUEUE, 'queue://R'), [['m'], ['m']]);
  },
  () => ON,
);

testInAnyOrder(
  'a firing that the store refuses is tried again',
  async (rig) => {
    const client = await rig.connect();
    assert.ok(rig.store instanceof UnreliableStore);
    await client.send(QUEUE, 'm', delayed(1000));
    rig.store.failsWrites = true;
    await rig.advance(3000);
    rig.store.failsWrites = false;
    await rig.advance(3000);
    assert.deepEqual(await contentsOf(client, QUEUE), [['m']]);
  },
  () => ({ ...ON, store: new UnreliableStore() }),
);
