import { topic } from '../../tests/support/openwire-client.js';
import { frameOf } from '../support/stomp-client.js';
import { withPolicy } from '../support/trial.js';
import { JmsConnection } from './support/jms-connection.js';
import { forEachNumber, sendEach } from './support/setup.js';
import { stressBenchmark } from './support/stress-benchmark.js';
import { MEMORY_USAGE_64_MB } from './support/stress-run.js';

const WIDE_CONSUMERS = 4;
const NARROW_CONSUMERS = 500;
const ADVISORY_LISTENERS = 10;
const COLLECTED = withPolicy(
  '<policyEntry queue="orders.>" gcInactiveDestinations="true" inactiveTimeoutBeforeGC="1"/>',
);

export const manyDestinations = stressBenchmark({
  name: 'many-destinations',
  about: 'wildcard consumers and advisory listeners come and go over 25,000 queues, which are then removed as inactive',
  async run(run) {
    // Ten times this comes just under the broker's limits on destinations and on pairs.
    const destinations = run.sized(24_900);
    const broker = await run.start();
    await sendEach(broker, destinations, 1, (number) => ({ destination: `/queue/orders.${number}.new` }));
    const allowance = { destinations, pairs: WIDE_CONSUMERS * destinations };

    async function readFew(number: number): Promise<void> {
      const client = await broker.connect();
      await client.request('SUBSCRIBE', { id: 0, destination: `/queue/orders.${number}.*`, ack: 'client' });
      await client.disconnect();
    }
    await run.observe({ destinations }, () => forEachNumber(NARROW_CONSUMERS, readFew), 'narrow wildcards');

    async function listen(number: number): Promise<void> {
      const listener = await JmsConnection.open(broker.openwirePort, `listener-${number}`);
      await listener.subscribe(topic('ActiveMQ.Advisory.Queue'));
      await listener.disconnect();
    }
    await run.observe({ destinations }, () => forEachNumber(ADVISORY_LISTENERS, listen), 'advisory replays');

    async function readAll(): Promise<void> {
      const client = await broker.connect();
      let received = 0;
      client.onMessage = () => received++;
      for (let id = 0; id < WIDE_CONSUMERS; id++) {
        const selector = id === 0 ? 'true' : 'false';
        client.writeRequest(frameOf('SUBSCRIBE', { id, destination: '/queue/orders.>', selector, receipt: id }));
      }
      await client.waitForReceipts();
      await client.until(() => received >= destinations);
      await client.disconnect();
    }
    await run.observe(allowance, readAll, 'wide wildcards');

    await run.start(COLLECTED + MEMORY_USAGE_64_MB, 'schedulePeriodForDestinationPurge="2000"');
    await run.observe({ destinations }, () => run.until('they are gone', ({ queues }) => queues < 20), 'removal');
  },
});
