import assert from 'node:assert/strict';
import { numbers } from '../client.js';
import { drain, connectConsumer, QUEUE, scenario, TOPIC } from '../consuming/support.js';
import type { Rig } from '../rig.js';
import {
  BEGIN,
  destinationReport,
  fill,
  KB,
  withLimits,
  limitsMetAt,
  trySend,
  ROLLBACK,
  TRANSIENT,
} from './support.js';

const FIVE = withLimits({ policy: 'memoryLimit="5 kb"', cursor: 'vm' });
const REFUSING = withLimits({ policy: 'memoryLimit="5 kb" sendFailIfNoSpace="true"', cursor: 'vm' });
const BLOCKED = "A producer is blocked: the destination's memoryLimit of 5120 bytes is reached";
const REFUSED = BLOCKED.replace('blocked', 'refused');
const RESUMED = 'A producer has resumed';

function logged({ logs }: Rig) {
  return logs.map(({ text }) => text);
}

for (const destination of [QUEUE, TOPIC] as const) {
  scenario(
    `a producer blocked at ${destination} is logged once, is state, and is logged on resuming`,
    FIVE,
    async (client, rig) => {
      const consumer = await connectConsumer(rig, destination, { prefetch: 1 });
      await fill(client, destination, TRANSIENT);
      const since = rig.now;
      await rig.advance(3000);
      await trySend(client, destination, 'another', TRANSIENT);
      const producer = { producerId: `${client.connectionId}:1:1`, clientId: 'main', limit: 'memoryLimit' };
      const fields = { destination, ...producer };
      assert.deepEqual(rig.logs, [{ level: 'warn', text: BLOCKED, fields }]);
      assert.deepEqual(destinationReport(rig, destination).blocked, [
        { ...producer, limitBytes: 5 * KB, failure: null, isRefused: false, since },
      ]);
      await drain(consumer);
      assert.deepEqual(limitsMetAt(rig, destination), []);
      await rig.advance(70_000);
      assert.deepEqual(rig.logs.slice(1), [{ level: 'info', text: RESUMED, fields: { ...fields, blockedMs: 3000 } }]);
    },
  );
}

scenario(
  'a producer that runs along its limit makes one entry, and a later stop another',
  FIVE,
  async (client, rig) => {
    const consumer = await connectConsumer(rig, QUEUE);
    await client.send(QUEUE, numbers(0, 5));
    for (let count = 0; count < 20; count++) {
      await trySend(client, QUEUE, String(count + 5));
      await consumer.acknowledge(String(count));
      await rig.advance(200);
    }
    assert.deepEqual(logged(rig), [BLOCKED]);
    await rig.advance(2000);
    await trySend(client, QUEUE, 'again');
    assert.deepEqual(logged(rig), [BLOCKED, RESUMED, BLOCKED]);
  },
);

scenario('each producer of a connection is named', FIVE, async (client, rig) => {
  await client.send(QUEUE, numbers(0, 5));
  const producers = ['ID:p:1:1', 'ID:p:1:2'];
  for (const producerId of producers) await trySend(client, QUEUE, 'waits', { producerId });
  assert.deepEqual(
    rig.logs.map(({ fields }) => fields?.producerId),
    producers,
  );
  assert.deepEqual(
    destinationReport(rig, QUEUE).blocked.map(({ producerId }) => producerId),
    producers,
  );
});

scenario(
  'the state names the limit that holds a producer back now',
  withLimits({ store: '1 kb', policy: 'memoryLimit="5 kb"', cursor: 'vm' }),
  async (client, rig) => {
    await client.send(QUEUE, numbers(0, 5), TRANSIENT);
    await trySend(client, QUEUE, 'waits');
    await client.send('queue://Other', 'x'.repeat(KB));
    assert.deepEqual(limitsMetAt(rig, QUEUE), ['memoryLimit']);
    await drain(await connectConsumer(rig, QUEUE));
    assert.deepEqual([limitsMetAt(rig, QUEUE), logged(rig)], [['storeUsage'], [BLOCKED]]);
  },
);

scenario('refusals are logged once too, and end with a send that passes', REFUSING, async (client, rig) => {
  await fill(client, QUEUE);
  await rig.advance(5000);
  await trySend(client, QUEUE, 'refused again');
  assert.deepEqual(
    destinationReport(rig, QUEUE).blocked.map(({ isRefused }) => isRefused),
    [true],
  );
  await drain(await connectConsumer(rig, QUEUE));
  await client.send(QUEUE, 'passes');
  await rig.advance(2000);
  assert.deepEqual([logged(rig), limitsMetAt(rig, QUEUE)], [[REFUSED, RESUMED], []]);
});

scenario('a refused producer that falls silent is forgotten after a minute', REFUSING, async (client, rig) => {
  await fill(client, QUEUE);
  await rig.advance(61_000);
  assert.deepEqual([logged(rig), limitsMetAt(rig, QUEUE)], [[REFUSED, 'A refused producer has stopped sending'], []]);
});

scenario('a blocked producer that goes is no longer listed', FIVE, async (client, rig) => {
  await fill(client, QUEUE);
  await client.crash();
  const abandoned = 'Messages that waited for room are dropped, because their sender or destination has gone';
  assert.deepEqual([logged(rig), limitsMetAt(rig, QUEUE)], [[BLOCKED, abandoned, 'A blocked producer has gone'], []]);
});

scenario('nor is a producer that rolls back its blocked sends', FIVE, async (client, rig) => {
  await client.call(BEGIN);
  await fill(client, QUEUE, { transaction: 'tx' });
  await client.call(ROLLBACK);
  assert.deepEqual(limitsMetAt(rig, QUEUE), []);
  await rig.advance(2000);
  assert.deepEqual(logged(rig), [BLOCKED, 'A blocked producer has withdrawn its sends']);
});
