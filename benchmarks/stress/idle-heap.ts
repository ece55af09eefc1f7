import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { Rig } from '../../tests/actors/rig.js';
import { counted, KB, type Benchmark } from '../support/benchmark.js';

const SHARDS = 2;
const SUBSCRIPTIONS = 10;
const MAX_BYTES = 3 * KB;

/** Both figures are taken after a restart, so that the store, which is in memory here, is the same before and after. */
export const idleHeap: Benchmark = {
  name: 'idle-heap',
  about: "the heap that an idle queue takes, and a durable subscription's share of a topic",
  async run(trial) {
    const count = trial.scaled(5000);
    const queue = (await heapOfRestart(await withDestinations('queue', count, 0))) / count;
    const topic = (await heapOfRestart(await withDestinations('topic', count, 0))) / count;
    const subscribed = (await heapOfRestart(await withDestinations('topic', count, SUBSCRIPTIONS))) / count;
    const share = (subscribed - topic) / SUBSCRIPTIONS;
    const inBytes = (bytes: number): string => `${counted(bytes)} B`;
    return {
      rows: [
        { each: 'idle queue with a stored message', heap: inBytes(queue) },
        { each: 'idle topic', heap: inBytes(topic) },
        { each: "offline durable subscription's share of a topic", heap: inBytes(share) },
      ],
      goals: [
        { goal: `an idle queue takes under ${inBytes(MAX_BYTES)}`, measured: inBytes(queue), met: queue < MAX_BYTES },
        {
          goal: "a subscription's share takes less than a queue may, or does",
          measured: inBytes(share),
          met: share < Math.min(queue, MAX_BYTES),
        },
      ],
    };
  },
};

/** Sends one persistent message to each destination. */
async function withDestinations(kind: 'queue' | 'topic', count: number, subscriptions: number): Promise<Rig> {
  const rig = await Rig.start({ shards: SHARDS });
  for (let number = 0; number < subscriptions; number++) {
    const subscriber = await rig.connect(`subscriber-${number}`);
    await subscriber.consume('topic://idle.>', { durableName: 'durable' });
    await subscriber.close();
  }
  const sender = await rig.connect();
  for (let number = 0; number < count; number++)
    await sender.send(`${kind}://idle.${number}`, 'x', { persistent: true });
  await sender.close();
  return rig;
}

async function heapOfRestart(rig: Rig): Promise<number> {
  const before = liveBytes();
  const restarted = await rig.restart();
  const bytes = liveBytes() - before;
  // Using both rigs here keeps them from being collected before the measurement.
  await Promise.all([rig.settle(), restarted.settle()]);
  return bytes;
}

function liveBytes(): number {
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as () => void)();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}
