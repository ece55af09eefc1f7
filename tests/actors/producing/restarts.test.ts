import assert from 'node:assert/strict';
import type { Destination } from '../../../model/destination/destination.js';
import { numbers, type Client, type SendOptions } from '../client.js';
import {
  afterRestart,
  backlogOf,
  drain,
  connectConsumer,
  QUEUE,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from '../consuming/support.js';
import type { Rig } from '../rig.js';
import { BEGIN, COMMIT, destinationReport, withLimits, trySend, TRANSIENT } from './support.js';

const OTHER = 'queue://Other';
const CONNECTION = 'ID:failover:1';
const PRODUCER = `${CONNECTION}:1:1`;

async function failoverClient(rig: Rig, reconnect: boolean) {
  const client = rig.open();
  await client.call({ kind: 'connect', clientId: 'f', connectionId: CONNECTION, reconnect, failsOver: true });
  return client;
}

/** Sends each number as a text, and as the message's sequence number. */
async function sendNumbered(client: Client, destination: Destination, sequences: number[], options: SendOptions = {}) {
  for (const sequence of sequences)
    client.submitOneWay(client.sendOf(destination, String(sequence), { producerId: PRODUCER, sequence, ...options }));
  await client.call({ kind: 'sync' });
  assert.deepEqual(client.failures, []);
}

scenario('a resend is stored once, and answered as a success', {}, async (_, rig) => {
  await sendNumbered(await failoverClient(rig, false), QUEUE, [1, 2]);
  await sendNumbered(await failoverClient(rig, true), QUEUE, [1, 2, 3]);
  assert.deepEqual(
    [(await connectConsumer(rig, QUEUE)).texts, backlogOf(rig, QUEUE).dropped.resent],
    [numbers(1, 4), 2],
  );
});

scenario('even if the first was consumed and the broker restarted', {}, async (_, rig) => {
  await sendNumbered(await failoverClient(rig, false), QUEUE, [1, 2]);
  await drain(await connectConsumer(rig, QUEUE));
  const restarted = await rig.restart();
  await sendNumbered(await failoverClient(restarted, true), QUEUE, [2, 3]);
  assert.deepEqual((await connectConsumer(restarted, QUEUE)).texts, ['3']);
});

scenario('a kill at any moment of a send leaves one copy after the resend', {}, async (_, first) => {
  for (let steps = 0, isDone = false, rig = first; !isDone; steps++) {
    const client = await failoverClient(rig, steps > 0);
    const sequence = steps + 1;
    const answer = client.ask(client.sendOf(QUEUE, String(sequence), { producerId: PRODUCER, sequence }));
    for (let step = 0; step < steps; step++) await rig.step();
    isDone = answer.failure === null;
    rig = await rig.restart();
    await sendNumbered(await failoverClient(rig, true), QUEUE, [sequence]);
    assert.equal(backlogOf(rig, QUEUE).waiting, sequence);
  }
});

scenario(
  'a send that was still blocked is not taken for stored because a later one was',
  withLimits({ policy: 'memoryLimit="1 kb"', cursor: 'vm' }),
  async (_, rig) => {
    const old = await failoverClient(rig, false);
    await sendNumbered(old, QUEUE, [1]);
    await trySend(old, QUEUE, '2', { producerId: PRODUCER, sequence: 2 });
    await sendNumbered(old, OTHER, [3]);
    const fresh = await failoverClient(rig, true);
    const [consumer, other] = [await connectConsumer(rig, QUEUE), await connectConsumer(rig, OTHER)];
    for (const reader of [consumer, other]) await drain(reader);
    await sendNumbered(fresh, QUEUE, [2]);
    await sendNumbered(fresh, OTHER, [3]);
    assert.deepEqual([consumer.texts, other.texts], [['1', '2'], ['3']]);
  },
);

scenario("a topic's resend reaches no subscriber twice, if it was stored", {}, async (client, rig) => {
  await subscribeAndLeave(client, TOPIC);
  const plain = await connectConsumer(rig, TOPIC);
  await sendNumbered(await failoverClient(rig, false), TOPIC, [1]);
  await sendNumbered(await failoverClient(rig, true), TOPIC, [1, 2]);
  const durable = await client.consume(TOPIC, { durableName: 'd' });
  assert.deepEqual(
    [plain.texts, durable.texts, destinationReport(rig, TOPIC).dropped.resent],
    [['1', '2'], ['1', '2'], 1],
  );
});

for (const commits of [true, false]) {
  scenario(
    `a replayed transaction is stored once (the first ${commits ? 'was' : 'was not'} committed)`,
    {},
    async (_, rig) => {
      for (const isReplay of [false, true]) {
        const client = await failoverClient(rig, isReplay);
        await client.call(BEGIN);
        await sendNumbered(client, QUEUE, [1, 2], { transaction: 'tx' });
        if (commits || isReplay) await client.call(COMMIT);
      }
      assert.deepEqual((await connectConsumer(rig, QUEUE)).texts, ['1', '2']);
    },
  );
}

for (const [what, reconnect, options] of [
  ['on a connection that has not failed over', false, {}],
  ['if they are not persistent', true, TRANSIENT],
  ["if they are another's, passed on", true, { producerId: 'ID:elsewhere:1:1:1' }],
] as const) {
  scenario(`numbers that repeat are no resends ${what}`, {}, async (_, rig) => {
    await sendNumbered(await failoverClient(rig, reconnect), QUEUE, [5, 5, 4], options);
    assert.deepEqual((await connectConsumer(rig, QUEUE)).texts, ['5', '5', '4']);
  });
}

scenario('each producer has its own record of stored sequences', {}, async (_, rig) => {
  await sendNumbered(await failoverClient(rig, false), QUEUE, [9]);
  await sendNumbered(await failoverClient(rig, true), QUEUE, [1], { producerId: `${CONNECTION}:1:2` });
  assert.deepEqual((await connectConsumer(rig, QUEUE)).texts, ['9', '1']);
});

scenario('destinations come back after a restart, empty ones too, but not temporary ones', {}, async (client, rig) => {
  await client.call({ kind: 'addProducer', id: 'ID:p:1:1', windowSize: 0, destinations: [QUEUE, TOPIC] });
  await client.call({ kind: 'createDestination', destination: 'temp-queue://t' });
  const restarted = await afterRestart(rig);
  for (const destination of [QUEUE, TOPIC] as const)
    assert.equal(destinationReport(restarted.rig, destination).enqueued, 0);
  await assert.rejects(
    restarted.call({ kind: 'addProducer', id: 'ID:p:1:1', windowSize: 0, destinations: ['temp-queue://t'] }),
    {
      code: 'destination-missing',
    },
  );
});

scenario("a transaction's sends take their place in the queue at the commit", {}, async (client, rig) => {
  await client.call(BEGIN);
  await client.send(QUEUE, 'sent first', { transaction: 'tx' });
  await client.send(QUEUE, 'sent second');
  await client.call(COMMIT);
  assert.deepEqual((await connectConsumer(rig, QUEUE)).texts, ['sent second', 'sent first']);
});

scenario(
  'allowTempAutoCreationOnSend makes a missing temporary destination, which goes with the sender',
  { attributes: 'allowTempAutoCreationOnSend="true"' },
  async (client, rig) => {
    await client.send('temp-queue://absent', 'kept');
    assert.equal(backlogOf(rig, 'temp-queue://absent').waiting, 1);
    await client.close();
    assert.equal(rig.memoryBytes, 0);
  },
);

scenario('an orderly close rolls an open transaction back', {}, async (client, rig) => {
  await client.call(BEGIN);
  await client.send(QUEUE, 'undone', { transaction: 'tx' });
  await client.close();
  assert.deepEqual([(await connectConsumer(rig, QUEUE)).texts, rig.memoryBytes], [[], 0]);
});
