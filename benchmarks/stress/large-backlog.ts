import { Sender, SMALL_BODY } from '../support/sender-receiver.js';
import { frameOf } from '../support/stomp-client.js';
import { stressBenchmark } from './support/stress-benchmark.js';

const QUEUE = '/queue/deep';
const SELECTORS = 100;

export const largeBacklog = stressBenchmark({
  name: 'large-backlog',
  about: 'a queue of 200,000 messages is searched by selectors, given back by a consumer, purged and deleted',
  async run(run) {
    const depth = run.sized(200_000);
    const broker = await run.start();
    const sender = await Sender.open(broker, { destination: QUEUE, bodyBytes: SMALL_BODY, persistent: true });
    await sender.send(depth);

    async function search(): Promise<void> {
      const client = await broker.connect();
      let received = 0;
      client.onMessage = () => received++;
      for (let id = 0; id < SELECTORS; id++) {
        client.writeRequest(
          frameOf('SEND', { destination: QUEUE, persistent: 'true', wanted: `by ${id}`, receipt: id }),
        );
        client.writeRequest(
          frameOf('SUBSCRIBE', { id, destination: QUEUE, selector: `wanted = 'by ${id}'`, receipt: id }),
        );
      }
      await client.until(() => received >= SELECTORS);
      await client.disconnect();
    }
    await run.observe({ subscriptions: SELECTORS }, search, `${SELECTORS} selectors`);

    const prefetch = run.trial.scaled(200_000);
    const holder = await broker.connect();
    let held = 0;
    holder.onMessage = () => held++;
    await holder.request('SUBSCRIBE', { id: 0, destination: QUEUE, ack: 'client', 'activemq.prefetchSize': prefetch });
    await holder.until(() => held >= prefetch);
    await run.observe({ deliveries: prefetch }, () => holder.disconnect(), 'a huge prefetch closes');

    await run.observe({}, () => run.api('/api/destinations/deep/purge', { method: 'POST' }), 'purge');
    await sender.send(depth);
    async function remove(): Promise<void> {
      const before = (await run.overview()).usage.store.usedBytes;
      await run.api('/api/destinations/deep', { method: 'DELETE' });
      await run.until('its space is free', ({ usage }) => usage.store.usedBytes < before / 2);
    }
    await run.observe({}, remove, 'deletion');
  },
});
