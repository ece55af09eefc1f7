import assert from 'node:assert/strict';
import type { Destination } from '../../../model/destination/destination.js';
import { numbers } from '../client.js';
import { colored, connectConsumer, policy, QUEUE, scenario, subscribeAndLeave, TOPIC } from '../consuming/support.js';
import { BEGIN, COMMIT, fill, withLimits, TRANSIENT } from '../producing/support.js';
import type { Rig } from '../rig.js';
import { withProperties } from '../services/support.js';

/** Gives all that the findings say, as one text. */
async function expectCauses(rig: Rig, destination: Destination, causes: string[], meanwhile?: () => unknown) {
  const { findings, healthy, summary } = await rig.runAdminOperation((it) => it.diagnose(destination), meanwhile);
  assert.deepEqual(
    findings.map(({ cause }) => cause),
    causes,
  );
  assert.equal(healthy, causes.length === 0);
  for (const { evidence, advice } of findings) assert.ok(evidence.length > 0 && advice !== '');
  return [summary, ...findings.flatMap(({ evidence }) => evidence)].join('\n');
}

scenario('a destination that does not exist is not called healthy', {}, async (_, rig) => {
  await assert.rejects(
    rig.runAdminOperation((it) => it.diagnose(QUEUE)),
    { code: 'destination-missing' },
  );
});

scenario('delays that are ignored are logged once, and named wherever the messages went', {}, async (client, rig) => {
  const [topic, copy] = ['topic://VirtualTopic.T', 'queue://Consumer.A.VirtualTopic.T'] as const;
  for (const destination of [QUEUE, copy] as const) await client.consume(destination, { autoAcknowledge: true });
  await client.send(QUEUE, 'plain', withProperties({ note: 'AMQ_SCHEDULED_DELAY' }));
  await expectCauses(rig, QUEUE, []);
  assert.deepEqual(rig.logs, []);

  await client.send(QUEUE, ['a', 'b'], withProperties({ AMQ_SCHEDULED_DELAY: 5000 }));
  await (await rig.connect()).send(topic, 'c', withProperties({ AMQ_SCHEDULED_CRON: 'no entry' }));
  for (const destination of [QUEUE, topic, copy] as const) {
    assert.match(await expectCauses(rig, destination, ['delay-ignored']), /^Delays are being ignored/);
  }
  assert.deepEqual(
    rig.logs.map(({ text }) => /^Delays are being ignored.*schedulerSupport="true"/.test(text)),
    [true],
  );
  await rig.advance(3_600_001);
  await expectCauses(rig, QUEUE, []);
});

scenario('no consumer, where a browser is none', {}, async (client, rig) => {
  await client.send(QUEUE, ['a', 'b']);
  await client.consume(QUEUE, { browser: true });
  await rig.advance(180_000);
  assert.match(await expectCauses(rig, QUEUE, ['no-consumer']), /^2 messages wait.*\nThe oldest arrived 3 min ago/);
  await client.send(TOPIC, 'a');
  await expectCauses(rig, TOPIC, ['no-consumer']);
});

scenario('a virtual topic reaches nobody until it has a queue, and then points there', {}, async (client, rig) => {
  const topic = 'topic://VirtualTopic.T';
  await client.send(topic, 'lost');
  await expectCauses(rig, topic, ['no-consumer']);
  await client.consume('queue://Consumer.A.VirtualTopic.T');
  assert.match(await expectCauses(rig, topic, []), /^Healthy.* forwards to "queue:\/\/Consumer.A.VirtualTopic.T"/);
});

scenario('an empty queue, and one whose consumer works at its full prefetch, are healthy', {}, async (client, rig) => {
  const consumer = await client.consume(QUEUE, { prefetch: 1 });
  assert.match(await expectCauses(rig, QUEUE, []), /^Healthy: nothing waits/);
  await client.send(QUEUE, numbers(0, 100));
  const work = () => consumer.acknowledge(consumer.texts.at(-1) ?? '');
  assert.match(await expectCauses(rig, QUEUE, [], work), /^Healthy: messages are moving/);
});

scenario("every consumer's prefetch is full: who holds how many, for how long", {}, async (client, rig) => {
  await (await rig.connect('one')).consume(QUEUE, { prefetch: 2 });
  await (await rig.connect('two')).consume(QUEUE, { prefetch: 3 });
  await client.send(QUEUE, numbers(0, 9));
  await expectCauses(rig, QUEUE, ['prefetch-full']);
  await rig.advance(29_000);
  const text = await expectCauses(rig, QUEUE, ['prefetch-full']);
  assert.match(text, /^4 messages wait, and the prefetch of every consumer is full/);
  assert.match(text, /"two" has held messages for 30 s, now 3 .*\n.*"one" has held messages for 30 s, now 2 /);
});

scenario('a consumer that does not read, and one that does not pull', {}, async (client, rig) => {
  const deaf = await connectConsumer(rig, QUEUE);
  deaf.client.congested = true;
  await client.send(QUEUE, numbers(0, 4), { body: Buffer.alloc(1024 * 1024) });
  await expectCauses(rig, QUEUE, ['consumer-not-reading']);
  await deaf.client.crash();
  await connectConsumer(rig, QUEUE, { prefetch: 0 });
  await expectCauses(rig, QUEUE, ['consumer-not-pulling']);
});

scenario('a consumer that has all and acknowledges nothing is named after a minute', {}, async (client, rig) => {
  await connectConsumer(rig, QUEUE);
  await client.send(QUEUE, ['a', 'b']);
  await expectCauses(rig, QUEUE, []);
  await rig.advance(60_000);
  await expectCauses(rig, QUEUE, ['consumer-not-acknowledging']);
});

scenario('one consumer hoards while another idles, though it is working', {}, async (client, rig) => {
  const hoarder = await (await rig.connect('greedy')).consume(QUEUE);
  await client.send(QUEUE, numbers(0, 100));
  await connectConsumer(rig, QUEUE);
  let done = 0;
  const text = await expectCauses(rig, QUEUE, ['consumer-hoards'], () => hoarder.acknowledge(String(done++)));
  assert.match(text, /"greedy" hoards \d\d messages/);
});

scenario('it is no hoarding if the idle consumer could not have had them', {}, async (client, rig) => {
  await connectConsumer(rig, QUEUE);
  await connectConsumer(rig, QUEUE, { selector: "color = 'red'" });
  await client.send(QUEUE, numbers(0, 10));
  await expectCauses(rig, QUEUE, []);
});

scenario('no selector matches, of a backlog that is on disk', {}, async (client, rig) => {
  await client.send(QUEUE, numbers(0, 1500), colored('blue'));
  await connectConsumer(rig, QUEUE, { selector: "color = 'red'" });
  const text = await expectCauses(rig, QUEUE, ['no-selector-matches']);
  assert.match(text, /matches 1000 of the first 1000.*\n.*{"color":"blue"}.*\n.*color = 'red'/);
});

scenario('the one consumer that selects them is full', {}, async (client, rig) => {
  await (await rig.connect('blue')).consume(QUEUE, { selector: "color = 'blue'", prefetch: 1 });
  await connectConsumer(rig, QUEUE, { selector: "color = 'red'" });
  await client.send(QUEUE, numbers(0, 3), colored('blue'));
  assert.match(await expectCauses(rig, QUEUE, ['prefetch-full']), /^2 messages wait, .* client "blue" is full/);
});

scenario("a group's owner is stalled", {}, async (client, rig) => {
  await (await rig.connect('owner')).consume(QUEUE, { prefetch: 1 });
  await client.send(QUEUE, numbers(0, 4), { headers: { groupId: 'g7' } });
  await connectConsumer(rig, QUEUE);
  assert.match(await expectCauses(rig, QUEUE, ['group-stalled']), /3 messages wait .*"owner".*"g7"/s);
});

scenario('an exclusive owner is stalled, or selects too little', {}, async (client, rig) => {
  const owner = await connectConsumer(rig, QUEUE, { exclusive: true, prefetch: 1 });
  await connectConsumer(rig, QUEUE);
  await client.send(QUEUE, numbers(0, 4));
  assert.match(await expectCauses(rig, QUEUE, ['exclusive-stalled']), /shuts out 1 other consumer/);
  await connectConsumer(rig, QUEUE, { exclusive: true, selector: "color = 'red'" });
  await owner.close();
  assert.match(await expectCauses(rig, QUEUE, ['exclusive-stalled']), /whose selector does not match/);
});

const QUORUM = policy('consumersBeforeDispatchStarts="2" timeBeforeDispatchStarts="90000"');
scenario('dispatch waits for more consumers', QUORUM, async (client, rig) => {
  await client.send(QUEUE, 'a');
  await connectConsumer(rig, QUEUE);
  await expectCauses(rig, QUEUE, ['awaiting-consumers']);
});

scenario('an open transaction holds what it has sent, or acknowledged', {}, async (client, rig) => {
  const consumer = await client.consume(QUEUE);
  await client.call(BEGIN);
  await client.send(QUEUE, ['a', 'b'], { transaction: 'tx' });
  assert.match(await expectCauses(rig, QUEUE, ['transaction-open']), /holds 2 messages sent by client "main"/);
  await client.call(COMMIT);
  await client.call(BEGIN);
  await consumer.acknowledge('b', { transaction: 'tx' });
  assert.match(await expectCauses(rig, QUEUE, ['transaction-open']), /holds 2 messages acknowledged by the consumer/);
  await consumer.close();
  assert.match(await expectCauses(rig, QUEUE, ['transaction-open']), /a consumer that has closed/);
  await client.call(COMMIT);
  await expectCauses(rig, QUEUE, []);
});

scenario('transactions that keep committing are healthy', {}, async (client, rig) => {
  await connectConsumer(rig, QUEUE, { autoAcknowledge: true });
  const begin = async () => {
    await client.call(BEGIN);
    await client.send(QUEUE, 'a', { transaction: 'tx' });
  };
  await begin();
  await expectCauses(rig, QUEUE, [], () => client.call(COMMIT).then(begin));
});

scenario('a prepared transaction holds messages, across a restart too', {}, async (client, rig) => {
  await client.send(QUEUE, 'a');
  const consumer = await client.consume(QUEUE);
  await client.call({ kind: 'beginBranch', xid: 'x' });
  await consumer.acknowledge('a', { transaction: 'x' });
  await client.send(TOPIC, 'b', { transaction: 'x' });
  await client.call({ kind: 'advanceBranch', xid: 'x', step: 'prepare' });
  for (const broker of [rig, await rig.restart()]) {
    await expectCauses(broker, QUEUE, ['transaction-prepared']);
    await expectCauses(broker, TOPIC, ['transaction-prepared']);
    assert.equal((await broker.runAdminOperation((it) => it.overview())).preparedTransactions, 1);
  }
});

const HOG: Destination = 'queue://hog';
for (const [limit, options, sendOptions] of [
  ['memoryUsage', withLimits({ memory: '20kb', cursor: 'vm' }), TRANSIENT],
  ['storeUsage', withLimits({ store: '2kb' }), {}],
  ['tempUsage', withLimits({ memory: '20kb', temp: '2kb' }), TRANSIENT],
] as const) {
  scenario(`a producer is blocked by ${limit}, which another destination uses up`, options, async (client, rig) => {
    await fill(client, HOG, sendOptions);
    const { accepted } = await fill(await rig.connect('victim'), QUEUE, sendOptions);
    const text = await expectCauses(
      rig,
      QUEUE,
      accepted > 0 ? ['producer-blocked', 'no-consumer'] : ['producer-blocked'],
    );
    assert.match(text, new RegExp(`${limit} limit of \\d+ KiB, of which "queue://hog" uses the most.*\n.*"victim"`));
    const producers = await rig.runAdminOperation((it) => it.producers(QUEUE));
    assert.deepEqual(
      producers.map(({ clientId, blocked }) => [clientId, blocked?.limit]),
      [['victim', limit]],
    );
  });
}

scenario(
  'a producer is blocked by a memoryLimit',
  withLimits({ policy: 'memoryLimit="4kb"', cursor: 'vm' }),
  async (client, rig) => {
    await fill(client, QUEUE);
    assert.match(await expectCauses(rig, QUEUE, ['producer-blocked', 'no-consumer']), /memoryLimit of 4 KiB/);
  },
);

const KEEP_TWO = policy(
  '',
  '<pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="2"/></pendingMessageLimitStrategy>',
);
scenario('a subscriber is losing messages to eviction', KEEP_TWO, async (client, rig) => {
  const slow = await (await rig.connect('slow')).consume('topic://*', { prefetch: 1 });
  await connectConsumer(rig, TOPIC, { autoAcknowledge: true });
  await client.send(TOPIC, numbers(0, 10), TRANSIENT);
  assert.match(await expectCauses(rig, TOPIC, ['subscriber-evicting', 'prefetch-full']), /"slow".*lost 7 messages/s);
  await slow.close();
  await expectCauses(rig, TOPIC, []);
  assert.equal((await rig.runAdminOperation((it) => it.destination(TOPIC))).dropped.evicted, 7);
});

scenario('an offline durable subscription is filling the store', {}, async (client, rig) => {
  await subscribeAndLeave(client, TOPIC);
  await expectCauses(rig, TOPIC, []);
  await client.send(TOPIC, numbers(0, 3), { body: Buffer.alloc(10_240) });
  assert.match(await expectCauses(rig, TOPIC, ['durable-offline']), /"d" of client "main".*3 messages, 30(\.\d)? KiB/s);
  await client.consume(TOPIC, { durableName: 'd', prefetch: 1 });
  await expectCauses(rig, TOPIC, ['prefetch-full']);
});
