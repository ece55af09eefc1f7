import assert from 'node:assert/strict';
import { numbers } from '../client.js';
import { redeliveryCounts, drain, connectConsumer, policy, QUEUE, scenario, TOPIC } from './support.js';

function strategy(element: string, attributes: string) {
  return policy('', `<slowConsumerStrategy><${element} checkPeriod="100" ${attributes}/></slowConsumerStrategy>`);
}
const slow = (attributes: string) => strategy('abortSlowConsumerStrategy', attributes);
const slowAck = (attributes: string) => strategy('abortSlowAckConsumerStrategy', attributes);

scenario(
  'a subscriber that stays slow is told to close, and is removed a second later',
  slow('maxSlowDuration="300"'),
  async (client, rig) => {
    const consumer = await connectConsumer(rig, TOPIC, { prefetch: 2 });
    const isListed = () => rig.reports().some(({ kind }) => kind === 'consumer');
    await client.send(TOPIC, numbers(0, 6));
    await rig.advance(399);
    assert.equal(consumer.abortedFor, null);
    await rig.advance(1000);
    assert.match(consumer.abortedFor ?? '', /slow for 300 ms/);
    assert.ok(isListed());
    await rig.advance(1);
    assert.deepEqual([isListed(), consumer.client.disconnectedFor, rig.memoryBytes], [false, null, 0]);
  },
);

for (const [name, destination, options, count, isSlow] of [
  ['a subscriber whose last message found just a prefetch waiting', TOPIC, { prefetch: 2 }, 5, false],
  ['a subscriber with a prefetch of 1', TOPIC, { prefetch: 1 }, 20, false],
  ['a durable subscriber with nothing waiting', TOPIC, { prefetch: 2, durableName: 'd' }, 2, false],
  ['a durable subscriber with one waiting', TOPIC, { prefetch: 2, durableName: 'd' }, 3, true],
  ["a queue's consumer", QUEUE, { prefetch: 2 }, 20, false],
] as const) {
  scenario(`${name} is ${isSlow ? '' : 'not '}slow`, slow('maxSlowDuration="300"'), async (client, rig) => {
    const consumer = await connectConsumer(rig, destination, options);
    await client.send(destination, numbers(0, count));
    await rig.advance(1000);
    assert.equal(consumer.abortedFor !== null, isSlow);
  });
}

scenario(
  'a durable subscriber that stops reading is slow, though large messages never fill its window',
  slow('maxSlowDuration="300"'),
  async (client, rig) => {
    const consumer = await connectConsumer(rig, TOPIC, { prefetch: 5, durableName: 'd' });
    consumer.client.congested = true;
    for (const text of numbers(0, 6)) await client.send(TOPIC, text, { body: Buffer.alloc(1024 * 1024) });
    await rig.advance(1000);
    assert.ok(consumer.received.length < 5);
    assert.notEqual(consumer.abortedFor, null);
  },
);

scenario('catching up starts the count afresh', slow('maxSlowDuration="300" maxSlowCount="2"'), async (client, rig) => {
  const consumer = await connectConsumer(rig, TOPIC, { prefetch: 2 });
  for (let round = 0; round < 3; round++) {
    await client.send(TOPIC, numbers(0, 6));
    await rig.advance(300);
    await drain(consumer);
    await rig.advance(100);
  }
  assert.equal(consumer.abortedFor, null);
});

for (const pause of [0, 100]) {
  scenario(
    `maxSlowCount counts slow periods that are ${pause} ms apart`,
    slow('maxSlowDuration="-1" maxSlowCount="3"'),
    async (client, rig) => {
      const consumer = await connectConsumer(rig, TOPIC, { prefetch: 2 });
      for (let round = 0; round < 3; round++) {
        await drain(consumer);
        assert.equal(consumer.abortedFor, null);
        await client.send(TOPIC, numbers(0, 6));
        await rig.advance(pause);
      }
      await rig.advance(100);
      assert.match(consumer.abortedFor ?? '', /slow 3 times/);
    },
  );
}

scenario(
  'a durable subscriber is slow anew after each acknowledgement',
  slow('maxSlowDuration="-1" maxSlowCount="3"'),
  async (client, rig) => {
    const consumer = await connectConsumer(rig, TOPIC, { prefetch: 2, durableName: 'd' });
    await client.send(TOPIC, numbers(0, 20));
    for (const text of ['0', '1']) {
      await rig.advance(1000);
      assert.equal(consumer.abortedFor, null);
      await consumer.acknowledge(text);
    }
    await rig.advance(100);
    assert.match(consumer.abortedFor ?? '', /slow 3 times/);
  },
);

for (const make of [slow, (attributes: string) => slowAck(`maxTimeSinceLastAck="50" ${attributes}`)]) {
  scenario(
    `abortConnection drops the connection (${make === slow ? 'slow' : 'slow ack'})`,
    make('maxSlowDuration="100" abortConnection="true"'),
    async (client, rig) => {
      const consumer = await connectConsumer(rig, TOPIC, { prefetch: 2 });
      await client.send(TOPIC, numbers(0, 6));
      await rig.advance(200);
      assert.match(consumer.client.disconnectedFor ?? '', /slow/);
      assert.equal(client.disconnectedFor, null);
    },
  );
}

scenario(
  'a consumer that holds messages and stops acknowledging loses them to another',
  slowAck('maxTimeSinceLastAck="250" maxSlowDuration="100"'),
  async (client, rig) => {
    const consumer = await connectConsumer(rig, QUEUE);
    await rig.advance(5000);
    await client.send(QUEUE, numbers(0, 5));
    const heir = await connectConsumer(rig, QUEUE);
    for (const text of numbers(0, 3)) {
      await rig.advance(200);
      await consumer.acknowledge(text);
    }
    await rig.advance(399);
    assert.equal(consumer.abortedFor, null);
    await rig.advance(1001);
    assert.notEqual(consumer.abortedFor, null);
    assert.deepEqual([heir.texts, redeliveryCounts(heir), heir.abortedFor], [['3', '4'], [1, 1], null]);
  },
);

for (const [attributes, count, abortedAt] of [
  ['maxTimeSinceLastAck="250" maxSlowDuration="100" ignoreIdleConsumers="false"', 0, 400],
  ['maxTimeSinceLastAck="250" maxSlowDuration="-1" maxSlowCount="4"', 1, 600],
  ['maxTimeSinceLastAck="250" maxSlowDuration="-1"', 1, null],
  ['maxTimeSinceLastAck="-1" maxSlowDuration="100"', 1, null],
] as const) {
  scenario(`abortSlowAckConsumerStrategy ${attributes}`, slowAck(attributes), async (client, rig) => {
    const consumer = await connectConsumer(rig, QUEUE);
    await client.send(QUEUE, numbers(0, count));
    await rig.advance((abortedAt ?? 5000) - 1);
    assert.equal(consumer.abortedFor, null);
    await rig.advance(1);
    assert.equal(consumer.abortedFor !== null, abortedAt !== null);
  });
}
