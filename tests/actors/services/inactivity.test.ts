import assert from 'node:assert/strict';
import type { Destination } from '../../../model/destination/destination.js';
import { QUEUE, scenario, subscribeAndLeave, TOPIC } from '../consuming/support.js';
import { BEGIN } from '../producing/support.js';
import { testInAnyOrder } from '../scenarios.js';
import { addProducer, contentsOf, exists } from './support.js';

const COLLECTED = 'gcInactiveDestinations="true" inactiveTimeoutBeforeGC="1000"';
const OPTIONS = {
  attributes: 'schedulePeriodForDestinationPurge="100"',
  policies: `<policyEntry queue=">" ${COLLECTED}/><policyEntry topic=">" ${COLLECTED}/><policyEntry queue="EXEMPT"/>`,
  elements: '<destinations><queue physicalName="CONFIGURED"/></destinations>',
};

scenario('an idle destination is removed after its timeout, from the store too', OPTIONS, async (client, rig) => {
  await contentsOf(client, QUEUE);
  await client.send(TOPIC, 'unheard');
  await rig.advance(999);
  assert.deepEqual([exists(rig, QUEUE), exists(rig, TOPIC)], [true, true]);
  await rig.advance(201);
  assert.deepEqual([exists(rig, QUEUE), exists(rig, TOPIC)], [false, false]);
  assert.equal(exists(await rig.restart(), QUEUE), false);
});

scenario('any use keeps a destination', OPTIONS, async (client, rig) => {
  await client.send('queue://MESSAGE', 'm');
  await client.consume('queue://CONSUMER');
  await client.consume('queue://WILD.>');
  await client.call({ kind: 'createDestination', destination: 'queue://WILD.CARD' });
  await addProducer(client, ['queue://PRODUCER']);
  await client.call(BEGIN);
  await client.send('queue://UNCOMMITTED', 'm', { transaction: 'tx' });
  await subscribeAndLeave(client, TOPIC);
  await contentsOf(client, 'queue://EXEMPT');
  await rig.advance(5000);
  const names = ['MESSAGE', 'CONSUMER', 'WILD.CARD', 'PRODUCER', 'UNCOMMITTED', 'EXEMPT', 'CONFIGURED'];
  const kept = [TOPIC, ...names.map((name): Destination => `queue://${name}`)] as const;
  assert.deepEqual(
    kept.filter((name) => !rig.systems.every(({ routes }) => routes.has(name))),
    [],
  );
});

scenario('the timeout counts from when the last producer went', OPTIONS, async (client, rig) => {
  await addProducer(client, [QUEUE]);
  await rig.advance(5000);
  await client.close();
  await rig.advance(900);
  assert.equal(exists(rig, QUEUE), true);
  await rig.advance(300);
  assert.equal(exists(rig, QUEUE), false);
});

testInAnyOrder(
  'a send or a consumer that comes during the removal is served',
  async (rig) => {
    const [sender, receiver] = [await rig.connect(), await rig.connect()];
    await contentsOf(sender, QUEUE, 'queue://R');
    await rig.advance(1099);
    rig.now += 1;
    for (let steps = rig.random(30); steps > 0; steps--) await rig.step();
    const sent = sender.ask(sender.sendOf(QUEUE, 'm'));
    const consumer = await receiver.consume('queue://R');
    await sender.send('queue://R', 'n');
    assert.equal(sent.failure, null);
    assert.deepEqual([consumer.texts, ...(await contentsOf(sender, QUEUE))], [['n'], ['m']]);
  },
  () => OPTIONS,
);
