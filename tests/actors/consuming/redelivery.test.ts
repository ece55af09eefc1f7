import assert from 'node:assert/strict';
import { numbers, type Consumer } from '../client.js';
import { afterRestart, redeliveryCounts, policy, QUEUE, scenario, TOPIC } from './support.js';

const ENDINGS: [name: string, end: (consumer: Consumer) => Promise<void>, expected: number[]][] = [
  ['those up to the last seen', (consumer) => consumer.close(consumer.find('1').dispatch), [1, 1, 0]],
  ['none if none was seen', (consumer) => consumer.close('none'), [0, 0, 0]],
  ['all if that is unknown', (consumer) => consumer.close('unknown'), [1, 1, 1]],
  ['all if the socket dies', (consumer) => consumer.client.crash(), [1, 1, 1]],
  ["by the connection's last seen", (consumer) => consumer.client.close(consumer.find('0').dispatch), [1, 0, 0]],
];

for (const [kind, destination, options] of [
  ['a queue', QUEUE, {}],
  ['a durable subscription', TOPIC, { durableName: 'd' }],
] as const) {
  for (const [name, end, expected] of ENDINGS) {
    scenario(`${kind} counts ${name}, and the counts survive a restart`, {}, async (client, rig) => {
      const consumer = await (await rig.connect('reader')).consume(destination, options);
      await client.send(destination, numbers(0, 3));
      await end(consumer);
      await consumer.client.close();
      for (const broker of [rig, await rig.restart()]) {
        assert.deepEqual(
          redeliveryCounts(await (await broker.connect('reader')).consume(destination, options)),
          expected,
        );
      }
    });
  }

  scenario(`${kind} and a last seen message that is not outstanding`, {}, async (client) => {
    const consumer = await client.consume(destination, options);
    await client.send(destination, numbers(0, 3));
    await consumer.acknowledge('1', { first: 'only' });
    await consumer.close(consumer.find('1').dispatch);
    assert.deepEqual(
      redeliveryCounts(await client.consume(destination, options)),
      destination === QUEUE ? [0, 0] : [1, 0],
    );
  });

  scenario(`${kind} counts three rollbacks and a close as three deliveries`, {}, async (client) => {
    const consumer = await client.consume(destination, options);
    await client.send(destination, 'a');
    for (const transaction of numbers(0, 3)) {
      await client.call({ kind: 'begin', transaction, mayRepeat: false });
      await consumer.acknowledge('a', { transaction });
      await client.call({ kind: 'rollback', transaction });
    }
    await consumer.close(consumer.find('a').dispatch);
    assert.deepEqual(redeliveryCounts(await client.consume(destination, options)), [3]);
  });

  for (const isOn of [true, false]) {
    scenario(
      `${kind} after two kills, with persistJMSRedelivered="${isOn}"`,
      policy(`persistJMSRedelivered="${isOn}"`),
      async (client, rig) => {
        const consumer = await client.consume(destination, { ...options, prefetch: 1 });
        await client.send(destination, ['a', 'b']);
        assert.deepEqual(redeliveryCounts(consumer), [0]);
        assert.deepEqual(
          redeliveryCounts(await (await afterRestart(rig)).consume(destination, options)),
          isOn ? [1, 0] : [0, 0],
        );
        assert.deepEqual(
          redeliveryCounts(await (await afterRestart(rig)).consume(destination, options)),
          isOn ? [2, 1] : [0, 0],
        );
      },
    );
  }
}

scenario(
  'persistJMSRedelivered holds a message back until its redelivered flag is stored',
  policy('persistJMSRedelivered="true"'),
  async (client, rig) => {
    const consumer = await client.consume(QUEUE, { prefetch: 0 });
    await client.send(QUEUE, 'a');
    rig.isStoreHeld = true;
    await consumer.pull(-1);
    assert.deepEqual([consumer.texts, consumer.emptyDispatches], [[], 0]);
    rig.isStoreHeld = false;
    await rig.settle();
    assert.deepEqual([consumer.texts, consumer.emptyDispatches], [['a'], 0]);
  },
);

scenario('each durable subscription has its own counts', {}, async (client, rig) => {
  const [failing, other] = [
    await client.consume(TOPIC, { durableName: 'd' }),
    await client.consume(TOPIC, { durableName: 'e' }),
  ];
  await client.send(TOPIC, 'a');
  await failing.close('unknown');
  await (await client.consume(TOPIC, { durableName: 'd' })).close('unknown');
  await other.close('none');
  const back = await afterRestart(rig);
  assert.deepEqual(redeliveryCounts(await back.consume(TOPIC, { durableName: 'd' })), [2]);
  assert.deepEqual(redeliveryCounts(await back.consume(TOPIC, { durableName: 'e' })), [0]);
});

scenario(
  '"up to the last seen" is in the order of dispatch, not of arrival',
  policy('prioritizedMessages="true"'),
  async (client) => {
    await client.send(QUEUE, 'low', { priority: 1 });
    await client.send(QUEUE, 'high', { priority: 9 });
    const consumer = await client.consume(QUEUE);
    assert.ok(consumer.find('high').dispatch < consumer.find('low').dispatch);
    await consumer.close(consumer.find('high').dispatch);
    const heir = await client.consume(QUEUE);
    assert.deepEqual(
      [heir.texts, redeliveryCounts(heir)],
      [
        ['high', 'low'],
        [1, 0],
      ],
    );
  },
);
