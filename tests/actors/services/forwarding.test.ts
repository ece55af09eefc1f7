import assert from 'node:assert/strict';
import type { Destination } from '../../../model/destination/destination.js';
import { afterRestart, colored, DLQ, connectConsumer, poison, QUEUE, scenario } from '../consuming/support.js';
import { BEGIN, COMMIT, ROLLBACK } from '../producing/support.js';
import { contentsOf, exists, virtualDestinationsXml } from './support.js';

const ORDERS = 'topic://VirtualTopic.Orders';
const BILLING = 'queue://Consumer.billing.VirtualTopic.Orders';
const SHIPPING = 'queue://Consumer.shipping.VirtualTopic.Orders';

function composite(name: string, targets: string[], attributes = '') {
  const forwardTo = targets.map((target) => (target.startsWith('<') ? target : `<queue physicalName="${target}"/>`));
  return `<compositeQueue name="${name}" ${attributes}><forwardTo>${forwardTo.join('')}</forwardTo></compositeQueue>`;
}

scenario(
  'a virtual topic forwards to its subscribers and the queues that exist, also after a restart',
  {},
  async (client, rig) => {
    await client.send(ORDERS, 'too early');
    await contentsOf(client, BILLING, SHIPPING, 'queue://Consumer.billing.VirtualTopic.Other');
    const subscriber = await connectConsumer(rig, ORDERS);
    await client.send(ORDERS, 'one');
    assert.deepEqual(subscriber.texts, ['one']);

    const again = await afterRestart(rig);
    await again.send(ORDERS, 'two');
    const found = await contentsOf(again, BILLING, SHIPPING, 'queue://Consumer.billing.VirtualTopic.Other');
    assert.deepEqual(found, [['one', 'two'], ['one', 'two'], []]);
    const { envelope } = (await again.consume(BILLING)).find('two').message;
    assert.deepEqual([envelope.destination, envelope.headers.originalDestination], [BILLING, ORDERS]);
  },
);

scenario('a consumer queue that is deleted collects no more', {}, async (client, rig) => {
  await contentsOf(client, BILLING);
  await client.send(ORDERS, 'one');
  await client.call({ kind: 'deleteDestination', destination: BILLING });
  await client.send(ORDERS, 'two');
  assert.equal(exists(rig, BILLING), false);
});

for (const name of ['billing.VirtualTopic.>', 'billing.VirtualTopic.*', 'billing.>', '*.VirtualTopic.Orders', '>']) {
  const pattern = `queue://Consumer.${name}` as const;
  scenario(`${pattern} has a copy of its own beside an exact queue, also while it is away`, {}, async (client) => {
    await (await client.consume(pattern)).close();
    const exact = await client.consume(BILLING);
    await client.send(ORDERS, 'while away');
    const wildcard = await client.consume(pattern);
    await client.send(ORDERS, 'while there');
    for (const { texts } of [exact, wildcard]) assert.deepEqual(texts, ['while away', 'while there']);
  });
}

scenario(
  "a wildcard consumer reads what an exact queue's consumers leave, but no other pattern's copies",
  {},
  async (client, rig) => {
    const narrow = 'queue://Consumer.billing.VirtualTopic.*';
    const wide = await client.consume('queue://Consumer.billing.>');
    await (await client.consume(narrow)).close();
    await contentsOf(client, BILLING);
    await client.send(ORDERS, 'a');
    assert.deepEqual([wide.texts, (await client.consume('queue://>')).texts], [['a', 'a'], []]);
    assert.deepEqual([(await client.consume(narrow)).texts, exists(rig, 'queue://>')], [['a'], false]);
  },
);

scenario(
  'a configured virtual topic has its own prefix and postfix, and replaces the default',
  { elements: virtualDestinationsXml('<virtualTopic name="News.>" prefix="For.*." postfix=".*"/>') },
  async (client) => {
    const queues: Destination[] = ['queue://For.me.News.Sport.1', 'queue://For.me.News.Sport', BILLING];
    await contentsOf(client, ...queues);
    await client.send('topic://News.Sport', 'goal');
    await client.send(ORDERS, 'order');
    assert.deepEqual(await contentsOf(client, ...queues), [['goal'], [], []]);
  },
);

scenario(
  'a selector-aware queue takes only what a present consumer selects',
  { elements: virtualDestinationsXml('<virtualTopic name="VirtualTopic.>" selectorAware="true"/>') },
  async (client, rig) => {
    const red = await connectConsumer(rig, BILLING, { selector: "color = 'red'", prefetch: 0 });
    await client.send(ORDERS, 'red', colored('red'));
    await client.send(ORDERS, 'blue', colored('blue'));
    await client.send(BILLING, 'sent directly', colored('blue'));
    await red.close();
    await client.send(ORDERS, 'nobody there', colored('red'));
    assert.deepEqual(await contentsOf(client, BILLING), [['red', 'sent directly']]);
  },
);

scenario(
  'forwarding goes on through other composites, with one copy for each destination',
  {
    elements: virtualDestinationsXml(
      composite('A', ['B', 'C']) + composite('B', ['D'], 'forwardOnly="false"') + composite('C', ['D']),
    ),
  },
  async (client) => {
    await client.send('queue://A', 'm');
    assert.deepEqual(await contentsOf(client, 'queue://A', 'queue://B', 'queue://C', 'queue://D'), [
      [],
      ['m'],
      [],
      ['m'],
    ]);
  },
);

scenario(
  'a message that is forwarded in a circle stays where the circle closes',
  { elements: virtualDestinationsXml(composite('A', ['B']) + composite('B', ['A'])) },
  async (client) => {
    await client.send('queue://A', 'm');
    assert.deepEqual(await contentsOf(client, 'queue://A', 'queue://B'), [['m'], []]);
  },
);

const RED_ONLY = `<filteredDestination selector="color = 'red'" queue="RED"/>`;

scenario(
  'what no filter matches is dropped, or kept with sendWhenNotMatched',
  {
    elements: virtualDestinationsXml(
      composite('DROPS', [RED_ONLY]) + composite('KEEPS', [RED_ONLY], 'sendWhenNotMatched="true"'),
    ),
  },
  async (client) => {
    for (const queue of ['queue://DROPS', 'queue://KEEPS'] as const) {
      for (const color of ['red', 'blue']) await client.send(queue, color, colored(color));
    }
    const found = await contentsOf(client, 'queue://DROPS', 'queue://KEEPS', 'queue://RED');
    assert.deepEqual(found, [[], ['blue'], ['red', 'red']]);
  },
);

scenario(
  'all copies belong to the transaction of their send',
  { elements: virtualDestinationsXml(composite('A', ['B', 'C'])) },
  async (client) => {
    for (const ending of [ROLLBACK, COMMIT]) {
      await client.call(BEGIN);
      await client.send('queue://A', ending.kind, { transaction: 'tx' });
      assert.deepEqual(await contentsOf(client, 'queue://B', 'queue://C'), [[], []]);
      await client.call(ending);
    }
    assert.deepEqual(await contentsOf(client, 'queue://B', 'queue://C'), [['commit'], ['commit']]);
  },
);

scenario(
  'dead letters are forwarded too',
  { elements: virtualDestinationsXml(composite('ActiveMQ.DLQ', ['B', 'C'])) },
  async (client, rig) => {
    await client.send(QUEUE, 'bad');
    await poison(await client.consume(QUEUE), 'bad');
    const found = await contentsOf(await afterRestart(rig), QUEUE, DLQ, 'queue://B', 'queue://C');
    assert.deepEqual(found, [[], [], ['bad'], ['bad']]);
  },
);

scenario(
  'configured destinations exist from the start, so a virtual topic forwards to them at once',
  { elements: '<destinations><queue physicalName="Consumer.billing.VirtualTopic.Orders"/></destinations>' },
  async (client) => {
    await client.send(ORDERS, 'first');
    assert.deepEqual(await contentsOf(client, BILLING), [['first']]);
  },
);
