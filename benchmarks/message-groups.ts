import { constantCostResult, type Benchmark } from './support/benchmark.js';
import type { BrokerProcess } from './support/broker-process.js';
import { numberOf, Sender, SMALL_BODY, type MessageCounter } from './support/sender-receiver.js';

const QUEUE = '/queue/GROUPED';
const CONSUMERS = 4;
const SUBSCRIPTION_HEADER = Buffer.from('\nsubscription:');

export const messageGroups: Benchmark = {
  name: 'message-groups',
  about: 'CPU for each message, with 10 to 100,000 message groups',
  async run(trial) {
    const costs = new Map<number, number>();
    for (const groups of [trial.scaled(10), trial.scaled(100_000)]) {
      const broker = await trial.start();
      const consumers = await openConsumers(broker, groups);
      const sender = await Sender.open(broker, { destination: QUEUE, bodyBytes: SMALL_BODY, groups });
      const pass = (count: number): Promise<void> => sender.send(count, consumers);
      await pass(trial.scaled(200_000));
      costs.set(groups, await broker.costOf(trial.scaled(500_000), pass));
      await broker.kill();
    }
    return constantCostResult('groups', costs);
  },
};

/** Each group must stay with one consumer, and arrive complete and in order. */
async function openConsumers(broker: BrokerProcess, groups: number): Promise<MessageCounter> {
  const client = await broker.connect();
  const due = Array.from({ length: groups }, (_, group) => group);
  const owners: (number | undefined)[] = Array.from({ length: groups });
  let received = 0;
  client.onMessage = (frame) => {
    const number = numberOf(frame);
    const group = number % groups;
    const consumer = frame[frame.indexOf(SUBSCRIPTION_HEADER) + SUBSCRIPTION_HEADER.length];
    if (number !== due[group]) throw new Error(`group ${group} gave message ${number} in place of ${due[group]}`);
    if ((owners[group] ??= consumer) !== consumer) throw new Error(`group ${group} changed its consumer`);
    due[group] = number + groups;
    received++;
  };
  for (let id = 0; id < CONSUMERS; id++) await client.request('SUBSCRIBE', { id, destination: QUEUE });
  return { waitForCount: (count) => client.until(() => received >= count) };
}
