import { setTimeout as sleep } from 'node:timers/promises';
import { KB, MB } from '../support/benchmark.js';
import { frameOf } from '../support/stomp-client.js';
import { ByteCountingSubscriber } from './support/byte-counting-subscriber.js';
import { forEachNumber, sendEach } from './support/setup.js';
import { stressBenchmark } from './support/stress-benchmark.js';
import type { StressRun } from './support/stress-run.js';

/** Just under the default limit on a frame. */
const LARGEST_BYTES = 100 * MB - KB;
const SETTLE_MS = 2000;

/** Builds the frame in advance, because building it would delay the bystander, which shares this process. */
async function sender(run: StressRun, destination: string, bytes: number): Promise<() => Promise<void>> {
  const client = await run.broker.connect();
  const frame = Buffer.from(frameOf('SEND', { destination, persistent: 'true', receipt: 0 }, 'x'.repeat(bytes)));
  return () => {
    client.writeRequest(frame);
    return client.waitForReceipts();
  };
}

async function subscribe(
  count: number,
  open: (number: number) => Promise<ByteCountingSubscriber>,
): Promise<ByteCountingSubscriber[]> {
  const subscribers: ByteCountingSubscriber[] = [];
  await forEachNumber(count, async (number) => subscribers.push(await open(number)));
  return subscribers;
}

async function fanOut(
  run: StressRun,
  name: string,
  subscriberCount: number,
  bytes: number,
  messages: number,
): Promise<void> {
  const broker = await run.start();
  const subscribers = await subscribe(subscriberCount, (number) =>
    number % 2 === 0
      ? ByteCountingSubscriber.overStomp(broker, '/topic/news')
      : ByteCountingSubscriber.overOpenWire(broker, 'news'),
  );
  const send = await sender(run, '/topic/news', bytes);
  async function publish(): Promise<void> {
    for (let number = 0; number < messages; number++) await send();
    await Promise.all(subscribers.map((subscriber) => subscriber.received(messages * bytes)));
  }
  await run.observe({ connections: subscriberCount, subscriptions: subscriberCount }, publish, name);
  for (const subscriber of subscribers) subscriber.close();
}

export const largeFanOut = stressBenchmark({
  name: 'large-fan-out',
  about: 'large messages to many subscribers, half over STOMP and half over OpenWire',
  async run(run) {
    await fanOut(run, '10 MB to 100', run.sized(100), run.trial.scaled(10 * MB), 1);
    await fanOut(run, '100 MB to 10', run.sized(10), run.trial.scaled(LARGEST_BYTES), 1);
    await fanOut(run, 'ten of 10 MB to 50', run.sized(50), run.trial.scaled(10 * MB), 10);
  },
});

export const largeMessages = stressBenchmark({
  name: 'large-messages',
  about: 'three persistent messages of 100 MB are sent to a queue at once, and then consumed',
  async run(run) {
    const [count, bytes] = [run.sized(3), run.trial.scaled(LARGEST_BYTES)];
    const broker = await run.start();
    const sends: (() => Promise<void>)[] = [];
    while (sends.length < Math.min(count, 3)) sends.push(await sender(run, '/queue/files', bytes));
    let sent = 0;
    async function sendAll(send: () => Promise<void>): Promise<void> {
      while (sent++ < count) await send();
    }
    await run.observe({}, () => Promise.all(sends.map(sendAll)), 'sent');
    async function consume(): Promise<void> {
      const subscriber = await ByteCountingSubscriber.overStomp(broker, '/queue/files');
      await run.until('they are consumed', ({ usage }) => usage.store.usedBytes < bytes);
      subscriber.close();
    }
    await run.observe({}, consume, 'consumed');
  },
});

export const unreadOutput = stressBenchmark({
  name: 'unread-output',
  about: '300 consumers of a queue have stopped reading, and 6 MB come for each',
  // Ten times as many would run the system out of socket memory.
  sizes: [1],
  async run(run) {
    const consumers = run.sized(300);
    const broker = await run.start();
    const subscribers = await subscribe(consumers, () => ByteCountingSubscriber.overStomp(broker, '/queue/work'));
    for (const subscriber of subscribers) subscriber.stopReading();
    async function fill(): Promise<void> {
      await sendEach(broker, consumers * 600, 10 * KB, () => ({ destination: '/queue/work', persistent: 'false' }));
      await sleep(run.trial.scaled(SETTLE_MS));
    }
    await run.observe({ connections: consumers, subscriptions: consumers, unreadConnections: consumers }, fill);
    for (const subscriber of subscribers) subscriber.close();
  },
});
