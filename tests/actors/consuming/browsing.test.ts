import assert from 'node:assert/strict';
import { numbers } from '../client.js';
import { drain, connectConsumer, policy, QUEUE, scenario } from './support.js';

const BROWSER = { browser: true, prefetch: 2 };
const PADDING = ['padding', 'x'.repeat(4000)];

for (const persistent of [true, false]) {
  const kind = persistent ? 'persistent' : 'non-persistent';

  scenario(`a browser sees ${kind} messages that a later consumer holds`, {}, async (client, rig) => {
    await client.send(QUEUE, numbers(0, 50), { persistent });
    const browser = await client.consume(QUEUE, BROWSER);
    const consumer = await connectConsumer(rig, QUEUE, { prefetch: 40 });
    await client.send(QUEUE, 'later', { persistent });
    await consumer.acknowledge('9');
    assert.deepEqual([await drain(browser), browser.emptyDispatches], [['0', '1', ...numbers(10, 50)], 1]);
  });

  scenario(`a browser sees once each ${kind} message that passes from hand to hand`, {}, async (client, rig) => {
    await client.send(QUEUE, numbers(0, 20), { persistent });
    const browser = await client.consume(QUEUE, BROWSER);
    for (const prefetch of [15, 5, 20]) {
      await (await connectConsumer(rig, QUEUE, { prefetch })).close();
      await browser.acknowledge(browser.texts.at(-1) ?? '');
    }
    assert.deepEqual(await drain(browser), numbers(0, 20));
  });

  for (const givesBack of [false, true]) {
    scenario(
      `a browser sees ${kind} messages that left memory with a consumer${givesBack ? ', and came back' : ''}`,
      policy('memoryLimit="32kb" producerFlowControl="false"'),
      async (client, rig) => {
        await client.send(QUEUE, numbers(0, 40), { persistent, properties: PADDING });
        const early = await client.consume(QUEUE, BROWSER);
        const consumer = await connectConsumer(rig, QUEUE, { prefetch: 30 });
        assert.equal(consumer.received.length, 30);
        const late = await client.consume(QUEUE, BROWSER);
        if (givesBack) await consumer.close();
        assert.deepEqual([await drain(early), await drain(late)], [numbers(0, 40), numbers(0, 40)]);
      },
    );
  }
}

scenario(
  'a browser keeps the order of priority beside a consumer',
  policy('prioritizedMessages="true"'),
  async (client, rig) => {
    for (const priority of numbers(0, 10)) await client.send(QUEUE, priority, { priority: Number(priority) });
    const browser = await client.consume(QUEUE, BROWSER);
    await connectConsumer(rig, QUEUE, { selector: 'JMSPriority < 3' });
    await connectConsumer(rig, QUEUE, { selector: 'JMSPriority > 5' });
    assert.deepEqual(await drain(browser), numbers(0, 10).toReversed());
  },
);
