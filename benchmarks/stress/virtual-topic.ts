import { KB } from '../support/benchmark.js';
import { frameOf } from '../support/stomp-client.js';
import { sendEach } from './support/setup.js';
import { stressBenchmark } from './support/stress-benchmark.js';

const TOPIC = '/topic/VirtualTopic.orders';

export const virtualTopic = stressBenchmark({
  name: 'virtual-topic',
  about: 'a burst of small messages, and then large ones, to a virtual topic with 1,000 queues',
  async run(run) {
    const destinations = run.sized(1000);
    const broker = await run.start();
    await sendEach(broker, destinations, 1, (number) => ({
      destination: `/queue/Consumer.${number}.VirtualTopic.orders`,
    }));
    const client = await broker.connect();

    function burst(count: number, bodyBytes: number): Promise<void> {
      const headers = { destination: TOPIC, persistent: 'true' };
      const body = 'x'.repeat(bodyBytes);
      client.writeRequest(
        frameOf('SEND', headers, body).repeat(count - 1) + frameOf('SEND', { ...headers, receipt: 0 }, body),
      );
      return client.waitForReceipts();
    }
    await run.observe({ destinations }, () => burst(200, 100), '200 of 100 B');
    await run.observe({ destinations }, () => burst(2, 100 * KB), '2 of 100 KB');
  },
});
