import { constantCostResult, type Benchmark } from './support/benchmark.js';
import type { BrokerProcess } from './support/broker-process.js';
import { Receiver, Sender, SMALL_BODY } from './support/sender-receiver.js';
import { frameOf } from './support/stomp-client.js';

const QUEUE = '/queue/BUSY';
const CONSUMERS_PER_CONNECTION = 100;

export const idleConsumers: Benchmark = {
  name: 'idle-consumers',
  about: 'CPU for each message, with 10 to 10,000 idle consumers on other destinations',
  async run(trial) {
    const costs = new Map<number, number>();
    for (const idle of [10, 10_000]) {
      const broker = await trial.start();
      await addIdleConsumers(broker, trial.scaled(idle));
      const receiver = await Receiver.open(broker, QUEUE);
      const sender = await Sender.open(broker, { destination: QUEUE, bodyBytes: SMALL_BODY });
      const pass = (count: number): Promise<void> => sender.send(count, receiver);
      await pass(trial.scaled(200_000));
      costs.set(trial.scaled(idle), await broker.costOf(trial.scaled(500_000), pass));
      await broker.kill();
    }
    return constantCostResult('idle consumers', costs);
  },
};

/** Each consumer has its own destination; half are queues and half are topics. */
async function addIdleConsumers(broker: BrokerProcess, count: number): Promise<void> {
  for (let first = 0; first < count; first += CONSUMERS_PER_CONNECTION) {
    const client = await broker.connect();
    for (let id = first; id < Math.min(count, first + CONSUMERS_PER_CONNECTION); id++) {
      const destination = `/${id % 2 === 0 ? 'queue' : 'topic'}/IDLE.${id}`;
      client.writeRequest(frameOf('SUBSCRIBE', { id, destination, receipt: id }));
    }
    await client.waitForReceipts();
  }
}
