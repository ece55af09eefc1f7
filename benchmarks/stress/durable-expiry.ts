import type { DestinationView } from '../../model/admin/views.js';
import { counted } from '../support/benchmark.js';
import { withPolicy } from '../support/trial.js';
import { addOfflineSubscribers, sendEach } from './support/setup.js';
import { STORES, stressBenchmark } from './support/stress-benchmark.js';
import { MEMORY_USAGE_64_MB } from './support/stress-run.js';

const TOPIC = '/topic/news';
const TIME_TO_LIVE_MS = 5000;

export const durableExpiry = stressBenchmark({
  name: 'durable-expiry',
  about: '3 MB of messages expire for 1,500 offline durable subscribers',
  stores: STORES,
  async run(run) {
    const subscriptions = run.sized(1500);
    const messages = run.trial.scaled(15_000);
    const broker = await run.start(
      withPolicy('<policyEntry topic=">" expireMessagesPeriod="3000"/>') + MEMORY_USAGE_64_MB,
    );
    await addOfflineSubscribers(broker, subscriptions, TOPIC);
    await run.observe({ subscriptions }, async () => {
      const expires = Date.now() + TIME_TO_LIVE_MS;
      await sendEach(broker, messages, 200, () => ({ destination: TOPIC, expires }));
      await run.until('only dead letters are left', async ({ totals }) => {
        const { depth } = await run.api<DestinationView>(`/api/destinations/${encodeURIComponent('topic://news')}`);
        return depth === 0 && totals.depth >= messages;
      });
    });
    const { depth } = await run.api<DestinationView>('/api/destinations/ActiveMQ.DLQ');
    run.goals.push({
      goal: `${run.label}: ${counted(messages)} messages make one dead letter each`,
      measured: `${counted(depth)} dead letters`,
      met: depth === messages,
    });
  },
});
