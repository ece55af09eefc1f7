import { Sender, SMALL_BODY } from '../support/sender-receiver.js';
import { frameOf } from '../support/stomp-client.js';
import { stressBenchmark } from './support/stress-benchmark.js';

const QUEUE = '/queue/grouped';
const CONSUMERS = 1000;

export const manyGroups = stressBenchmark({
  name: 'many-groups',
  about: 'the owner of 50,000 message groups closes, and 1,000 other consumers take them over',
  async run(run) {
    const groups = run.sized(50_000);
    const broker = await run.start();
    const sender = await Sender.open(broker, { destination: QUEUE, bodyBytes: SMALL_BODY, persistent: true, groups });
    const received = { owner: 0, others: 0 };
    const owner = await broker.connect();
    owner.onMessage = () => received.owner++;
    await owner.request('SUBSCRIBE', { id: 0, destination: QUEUE, ack: 'client', 'activemq.prefetchSize': groups });
    await sender.send(groups);
    await owner.until(() => received.owner >= groups);

    const others = await broker.connect();
    others.onMessage = () => received.others++;
    for (let id = 0; id < CONSUMERS; id++)
      others.writeRequest(frameOf('SUBSCRIBE', { id, destination: QUEUE, receipt: id }));
    await others.waitForReceipts();
    async function takeOver(): Promise<void> {
      await owner.disconnect();
      await others.until(() => received.others >= groups);
    }
    await run.observe({ subscriptions: CONSUMERS }, takeOver);
  },
});
