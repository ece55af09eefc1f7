import { setTimeout as sleep } from 'node:timers/promises';
import type { DestinationView } from '../../model/admin/views.js';
import { KB } from '../support/benchmark.js';
import { withPolicy } from '../support/trial.js';
import { sendEach } from './support/setup.js';
import { STORES, stressBenchmark } from './support/stress-benchmark.js';
import { MEMORY_USAGE_64_MB } from './support/stress-run.js';

const MESSAGES_EACH = 500;
const TIME_TO_LIVE_MS = 5000;

function sweepingEvery(milliseconds: number): string {
  return withPolicy(`<policyEntry queue=">" expireMessagesPeriod="${milliseconds}"/>`) + MEMORY_USAGE_64_MB;
}

export const queueExpiry = stressBenchmark({
  name: 'queue-expiry',
  about: "300 queues' backlogs, 150 MB in all, have expired while the broker was down",
  stores: STORES,
  async run(run) {
    const queues = run.sized(300);
    const messages = queues * MESSAGES_EACH;
    await sendEach(await run.start(sweepingEvery(0)), messages, KB, (number) => ({
      destination: `/queue/orders.${Math.floor(number / MESSAGES_EACH)}`,
      expires: Date.now() + TIME_TO_LIVE_MS,
    }));
    await run.stop();
    await sleep(TIME_TO_LIVE_MS);
    await run.start(sweepingEvery(3000));
    await run.api('/api/destinations/ActiveMQ.DLQ', { method: 'PUT' });
    await run.observe({ destinations: queues }, () =>
      run.until('every message is a dead letter', async () => {
        const { depth } = await run.api<DestinationView>('/api/destinations/ActiveMQ.DLQ');
        return depth >= messages;
      }),
    );
  },
});
