import assert from 'node:assert/strict';
import type { Destination } from '../../../model/destination/destination.js';
import { numbers, type SendOptions } from '../client.js';
import { drain, connectConsumer, QUEUE, scenario, TOPIC } from '../consuming/support.js';
import type { Rig } from '../rig.js';
import { destinationReport, fill, KB, withLimits, limitsMetAt, trySend, outcomeOf, TRANSIENT } from './support.js';

const MEMORY_BYTES = 100 * KB;
const RESERVE_BYTES = MEMORY_BYTES / 4;
/** The check goes by the usage before a send. */
const ONE_MESSAGE_BYTES = 2 * KB;
const memory = `${MEMORY_BYTES}`;
const BULKY = { ...TRANSIENT, body: Buffer.alloc(100) };

async function assertKeepsGoing(rig: Rig, destination: Destination, options: SendOptions) {
  const consumer = await connectConsumer(rig, destination);
  const producer = await rig.connect();
  for (const text of numbers(0, 40)) {
    assert.equal(
      outcomeOf(await trySend(producer, destination, text, options)),
      'accepted',
      `${text} to ${destination}`,
    );
    await consumer.acknowledge(text);
  }
}

for (const [culprit, destination, limit, options] of [
  ['an unread queue', QUEUE, 'tempUsage', withLimits({ memory, temp: '4 kb' })],
  ['an unread queue', QUEUE, 'memoryUsage', withLimits({ memory, cursor: 'vm' })],
  ['a stalled consumer', QUEUE, 'memoryUsage', withLimits({ memory, cursor: 'vm' })],
  ['a stalled consumer', TOPIC, 'memoryUsage', withLimits({ memory, temp: '4 kb' })],
] as const) {
  scenario(
    `when ${culprit} at ${destination} has met ${limit}, destinations whose consumers keep up carry on`,
    options,
    async (client, rig) => {
      if (culprit === 'a stalled consumer')
        await connectConsumer(rig, destination, { prefetch: destination === TOPIC ? 1 : 1000 });
      const { last } = await fill(client, destination, BULKY);
      for (const other of ['queue://Other', 'topic://Other'] as const) {
        for (const persistent of [true, false]) await assertKeepsGoing(rig, `${other}.${persistent}`, { persistent });
      }
      await rig.advance(100);
      assert.deepEqual([outcomeOf(last), limitsMetAt(rig, destination)], ['waiting', [limit]]);
      assert.ok(rig.memoryBytes < MEMORY_BYTES + ONE_MESSAGE_BYTES);
    },
  );
}

scenario(
  'with temp space full and memory past its high-water mark, only a queue that is being read takes more',
  withLimits({ memory, temp: '4 kb' }),
  async (client, rig) => {
    await fill(client, QUEUE, BULKY);
    await fill(await rig.connect(), 'queue://Unread', BULKY);
    assert.deepEqual(limitsMetAt(rig, 'queue://Unread'), ['tempUsage']);
    assert.equal((await fill(await rig.connect(), 'queue://Late', BULKY)).accepted, 0);
    await assertKeepsGoing(rig, 'queue://Other', TRANSIENT);
  },
);

scenario(
  'consumers that stall share a bounded reserve, and leave some of it to one that does not',
  withLimits({ memory, cursor: 'vm' }),
  async (client, rig) => {
    await fill(client, QUEUE, BULKY);
    const stallAt = async (destination: Destination) => {
      const consumer = await connectConsumer(rig, destination, { prefetch: 1 });
      return { consumer, ...(await fill(await rig.connect(), destination, TRANSIENT)) };
    };
    const first = await stallAt('queue://Stalled');
    for (const number of numbers(0, 3)) await stallAt(`topic://Stalled.${number}`);
    assert.ok(destinationReport(rig, 'queue://Stalled').memoryBytes <= RESERVE_BYTES / 4 + ONE_MESSAGE_BYTES);
    await assertKeepsGoing(rig, 'queue://Other', TRANSIENT);
    for (const number of numbers(0, 30)) await stallAt(`queue://Stalled.${number}`);
    assert.ok(rig.memoryBytes < MEMORY_BYTES + RESERVE_BYTES + ONE_MESSAGE_BYTES);

    await drain(await connectConsumer(rig, QUEUE));
    await rig.advance(10);
    assert.deepEqual(await drain(first.consumer), numbers(0, first.accepted + 1));
  },
);
