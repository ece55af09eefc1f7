// An operation must remove exactly the messages that the operator named or counted.
import assert from 'node:assert/strict';
import type { MessageFilter } from '../../../model/admin/administration.js';
import type { Destination } from '../../../model/destination/destination.js';
import { numbers, type Client, type SendOptions } from '../client.js';
import {
  colored,
  connectConsumer,
  poison,
  policy,
  QUEUE,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from '../consuming/support.js';
import { withLimits, TRANSIENT } from '../producing/support.js';
import type { Rig } from '../rig.js';
import { exists, SCHEDULING, withProperties } from '../services/support.js';
import { allIn, OTHER, textsIn } from './support.js';

/** The messages share an id, and arrive in the same millisecond. */
async function sendTwins(client: Client, texts: string[], options: SendOptions = {}) {
  for (const text of texts) await client.send(QUEUE, text, { sequence: 7, ...options });
}

async function handlesIn(rig: Rig, queue: Destination = QUEUE) {
  return (await allIn(rig, queue)).map(({ handle }) => handle);
}

function purge(rig: Rig, filter: MessageFilter) {
  return rig.runAdminOperation((it) => it.purge(QUEUE, { filter }));
}

async function jobsOf(rig: Rig) {
  return (await rig.runAdminOperation((it) => it.jobs({ limit: 100, bodyBytes: 100 }))).items;
}

scenario(
  'a handle takes one of several messages with one id',
  policy('prioritizedMessages="true"'),
  async (client, rig) => {
    await sendTwins(client, ['a', 'b'], { priority: 9 });
    await sendTwins(client, ['c', 'd']);
    await sendTwins(client, ['e', 'f'], TRANSIENT);
    const [, b = '', c = '', , , f = ''] = await handlesIn(rig);
    assert.deepEqual(await textsIn(rig, QUEUE, { handles: [c] }), ['c']);
    assert.equal((await purge(rig, { handles: [b, f] })).changed, 2);
    await rig.runAdminOperation((it) => it.move(QUEUE, OTHER, { filter: { handles: [c] } }));
    assert.deepEqual([await textsIn(rig, QUEUE), await textsIn(rig, OTHER)], [['a', 'd', 'e'], ['c']]);
    for (const handle of [b, c, f, '', 'nonsense']) {
      await assert.rejects(purge(rig, { handles: [handle] }), { code: 'message-missing' });
    }
  },
);

scenario('an id is refused unless it leaves one message', {}, async (client, rig) => {
  await client.send(QUEUE, 'single');
  for (const color of ['red', 'blue']) await sendTwins(client, [color], colored(color));
  const ids = (await allIn(rig, QUEUE)).map(({ id }) => id);
  await assert.rejects(purge(rig, { ids }), { code: 'id-ambiguous' });
  await assert.rejects(
    rig.runAdminOperation((it) => it.move(QUEUE, OTHER, { filter: { ids: ids.slice(2) }, limit: 1 })),
    { code: 'id-ambiguous' },
  );
  await assert.rejects(purge(rig, { ids: ['ID:none'] }), { code: 'message-missing' });
  assert.deepEqual([await textsIn(rig, QUEUE), exists(rig, OTHER)], [['single', 'red', 'blue'], false]);
  await purge(rig, { ids, selector: "color = 'blue'" });
  assert.equal((await purge(rig, { ids })).changed, 2);
});

scenario(
  'a handle outlasts spilling and a delivery to a consumer',
  withLimits({ memory: '200kb' }),
  async (client, rig) => {
    await client.send(QUEUE, 'stored');
    await client.send(QUEUE, 'fleeting', TRANSIENT);
    const handles = await handlesIn(rig);
    await client.send(QUEUE, numbers(0, 500), TRANSIENT);
    const consumer = await connectConsumer(rig, QUEUE, { prefetch: 2 });
    await assert.rejects(purge(rig, { handles }), { code: 'message-in-use' });
    await consumer.close();
    assert.deepEqual(await textsIn(rig, QUEUE, { handles }), ['stored', 'fleeting']);
  },
);

scenario('a handle never names a later message, however alike', {}, async (client, rig) => {
  const fill = async (sender: Client) => {
    await sendTwins(sender, ['stored']);
    await sendTwins(sender, ['fleeting'], TRANSIENT);
  };
  await fill(client);
  const first = await handlesIn(rig);
  const restarted = await rig.restart({ brokerId: 'ID:second' });
  const sender = await restarted.connect('main');
  await sendTwins(sender, ['fleeting'], TRANSIENT);
  assert.deepEqual(await textsIn(restarted, QUEUE, { handles: first }), ['stored']);

  const second = await handlesIn(restarted);
  await restarted.runAdminOperation((it) => it.deleteDestination(QUEUE));
  await fill(sender);
  const third = await handlesIn(restarted);
  await purge(restarted, {});
  const emptied = await restarted.restart({ brokerId: 'ID:third' });
  await fill(await emptied.connect('main'));
  assert.equal(new Set([...first, ...second, ...third, ...(await handlesIn(emptied))]).size, 7);
});

const RETRYING = `<plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry>
  <redeliveryPolicy maximumRedeliveries="3" initialRedeliveryDelay="5000"/>
</defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>`;

scenario(
  'one of several jobs with one id is deleted by its handle',
  { attributes: SCHEDULING, elements: RETRYING },
  async (client, rig) => {
    await sendTwins(client, ['a', 'b', 'c']);
    const consumer = await connectConsumer(rig, QUEUE);
    for (const text of ['a', 'b', 'c']) await poison(consumer, text);
    const [, chosen, last] = await jobsOf(rig);
    assert.ok(chosen && last && chosen.id === last.id);
    const after = await rig.restart();
    const remove = (name: string) => after.runAdminOperation((it) => it.deleteJob(name));
    await assert.rejects(remove(chosen.id), { code: 'id-ambiguous' });
    await remove(chosen.handle);
    for (const name of [chosen.handle, 'ID:none', 'j-ffffffffffff-99999999999999-0']) {
      await assert.rejects(remove(name), { code: 'job-missing' });
    }
    await after.advance(5000);
    assert.deepEqual(await textsIn(after, QUEUE), ['a', 'c']);
    await assert.rejects(remove(last.handle), { code: 'job-missing' });
  },
);

scenario('a repeating job keeps its handle', { attributes: SCHEDULING }, async (client, rig) => {
  await sendTwins(
    client,
    ['a', 'b'],
    withProperties({ AMQ_SCHEDULED_DELAY: 1000, AMQ_SCHEDULED_PERIOD: 1000, AMQ_SCHEDULED_REPEAT: 2 }),
  );
  const [a, b] = (await jobsOf(rig)).map(({ handle }) => handle);
  await rig.advance(2500);
  await rig.runAdminOperation((it) => it.deleteJob(b ?? ''));
  assert.deepEqual(
    (await jobsOf(rig)).map(({ handle }) => handle),
    [a],
  );
  await rig.advance(5000);
  assert.deepEqual(await textsIn(rig, QUEUE), ['a', 'b', 'a', 'b', 'a']);
});

scenario(
  'work that is held to a count leaves what has arrived since',
  policy('prioritizedMessages="true"'),
  async (client, rig) => {
    await client.send(QUEUE, ['a', 'b'], colored('red'));
    await client.send(QUEUE, 'c', TRANSIENT);
    const count = (filter: MessageFilter) => rig.runAdminOperation((it) => it.countMessages(QUEUE, filter));
    const [all, red] = [await count({}), await count({ selector: "color = 'red'" })];
    assert.deepEqual([all.count, red.count], [3, 2]);
    await client.send(QUEUE, 'urgent', { priority: 9 });
    await client.send(QUEUE, 'stored');
    await client.send(QUEUE, 'fleeting', TRANSIENT);
    assert.equal((await rig.runAdminOperation((it) => it.purge(QUEUE, { asOf: all.asOf }))).changed, 3);
    assert.deepEqual(await textsIn(rig, QUEUE), ['urgent', 'stored', 'fleeting']);

    await rig.runAdminOperation((it) => it.deleteDestination(QUEUE));
    await client.send(QUEUE, 'new');
    await assert.rejects(
      rig.runAdminOperation((it) => it.purge(QUEUE, { asOf: all.asOf })),
      { code: 'count-outdated' },
    );
  },
);

scenario('a queue or a subscription stays if it has more messages than was agreed', {}, async (client, rig) => {
  await subscribeAndLeave(client, TOPIC);
  for (const destination of [QUEUE, TOPIC] as const) await client.send(destination, ['a', 'b']);
  for (const remove of [
    (most: number) => rig.runAdminOperation((it) => it.deleteDestination(QUEUE, most)),
    (most: number) => rig.runAdminOperation((it) => it.deleteSubscription('main', 'd', most)),
  ]) {
    await assert.rejects(remove(1), { code: 'count-outdated', message: /now has 2 messages, not 1/ });
    await remove(2);
    await assert.rejects(remove(2), { code: /-missing$/ });
  }
});
