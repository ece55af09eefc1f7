import { counted, boundedMemoryGoal, inMb, type Benchmark } from './support/benchmark.js';
import { Receiver, Sender, SMALL_BODY } from './support/sender-receiver.js';
import { diskSpaceOf, type Trial } from './support/trial.js';

const TOPIC = '/topic/NEWS';
const DURABLE = { 'activemq.subscriptionName': 'news' };
const MANY = 100;

export const offlineDurables: Benchmark = {
  name: 'offline-durables',
  about: 'disk space for 1 million persistent messages, with 1 and with 100 offline durable subscribers',
  async run(trial) {
    const messages = trial.scaled(1_000_000);
    const forOne = await diskSpaceWith(trial, 1, messages);
    const forMany = await diskSpaceWith(trial, MANY, messages);
    const ratio = forMany / forOne;
    return {
      rows: [
        { subscribers: '1', messages: counted(messages), 'on disk': inMb(forOne) },
        { subscribers: counted(MANY), messages: counted(messages), 'on disk': inMb(forMany) },
      ],
      goals: [
        {
          goal: `${MANY} take less than twice the space of one`,
          measured: `${ratio.toFixed(2)} times`,
          met: ratio < 2,
        },
        boundedMemoryGoal(trial),
      ],
    };
  },
};

async function diskSpaceWith(trial: Trial, subscribers: number, messages: number): Promise<number> {
  const home = trial.newBrokerFiles();
  const broker = await trial.start(home);
  for (let number = 1; number <= subscribers; number++) {
    const client = await broker.connect(`reader-${number}`);
    await client.request('SUBSCRIBE', { id: 0, destination: TOPIC, ...DURABLE });
    await client.disconnect();
  }
  const sender = await Sender.open(broker, { destination: TOPIC, bodyBytes: SMALL_BODY, persistent: true });
  await sender.send(messages);
  const bytes = diskSpaceOf(home);
  // Space saved by losing messages would not count, so one subscriber checks that it gets its messages.
  if (subscribers > 1)
    await (await Receiver.open(broker, TOPIC, DURABLE, `reader-${subscribers}`)).waitForCount(messages);
  await broker.kill();
  return bytes;
}
