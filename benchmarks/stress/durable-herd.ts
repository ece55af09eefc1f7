import { setTimeout as sleep } from 'node:timers/promises';
import { addOfflineSubscribers, sendEach, subscribeDurably } from './support/setup.js';
import { STORES, stressBenchmark } from './support/stress-benchmark.js';

const TOPIC = '/topic/news';
/** The broker may go on reading ahead after the first deliveries. */
const READ_AHEAD_MS = 5000;

export const durableHerd = stressBenchmark({
  name: 'durable-herd',
  about: '300 durable subscribers return to one backlog of 30 MB, after a restart',
  stores: STORES,
  async run(run) {
    const subscriptions = run.sized(300);
    await addOfflineSubscribers(await run.start(), subscriptions, TOPIC);
    await sendEach(run.broker, run.trial.scaled(3000), 10_000, () => ({ destination: TOPIC }));
    const broker = await run.start();

    async function comeBack(number: number): Promise<void> {
      const client = await broker.connect(`subscriber-${number}`);
      let received = 0;
      client.onMessage = () => received++;
      await subscribeDurably(client, TOPIC, { 'activemq.prefetchSize': 1 });
      await client.until(() => received > 0);
    }

    await run.observe({ subscriptions, connections: subscriptions }, async () => {
      await Promise.all(Array.from({ length: subscriptions }, (_, number) => comeBack(number)));
      await sleep(run.trial.scaled(READ_AHEAD_MS));
    });
  },
});
