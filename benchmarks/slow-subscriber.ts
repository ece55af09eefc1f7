import { constantCostResult, type Benchmark } from './support/benchmark.js';
import type { BrokerProcess } from './support/broker-process.js';
import { numberOf, Receiver, Sender, SMALL_BODY } from './support/sender-receiver.js';
import { withPolicy } from './support/trial.js';

const TOPIC = '/topic/PRICES';
const PREFETCH = 10;
const PENDING_LIMIT = 100;
const KEPT = PREFETCH + PENDING_LIMIT;
/** The limit is high enough that the fast subscriber loses nothing. The slow subscriber lowers its own limit. */
const POLICY = withPolicy(`<policyEntry topic="PRICES">
  <pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="100000"/></pendingMessageLimitStrategy>
</policyEntry>`);

export const slowSubscriber: Benchmark = {
  name: 'slow-subscriber',
  about: 'CPU for each message, as a subscriber with a pending limit loses up to 2 million',
  async run(trial) {
    const broker = await trial.start(trial.newBrokerFiles(POLICY));
    const catchUp = await openStalledSubscriber(broker);
    const receiver = await Receiver.open(broker, TOPIC);
    const sender = await Sender.open(broker, { destination: TOPIC, bodyBytes: SMALL_BODY });
    const pass = (count: number): Promise<void> => sender.send(count, receiver);
    const costs = new Map<number, number>();
    for (const lost of [200_000, 1_000_000, 2_000_000]) {
      await pass(KEPT + trial.scaled(lost) - sender.sent);
      costs.set(sender.sent - KEPT, await broker.costOf(trial.scaled(400_000), pass));
    }
    await catchUp(sender.sent);
    return constantCostResult('messages lost before', costs);
  },
};

/**
 * Opens a subscriber that acknowledges nothing. The returned function checks that the broker kept only the latest
 * messages for it.
 */
async function openStalledSubscriber(broker: BrokerProcess): Promise<(sent: number) => Promise<void>> {
  const client = await broker.connect();
  const numbers: number[] = [];
  let lastAckId = '';
  client.onMessage = (frame) => {
    numbers.push(numberOf(frame));
    lastAckId = /^ack:(.*)$/m.exec(frame.toString())?.[1] ?? '';
  };
  await client.request('SUBSCRIBE', {
    id: 0,
    destination: TOPIC,
    ack: 'client',
    'activemq.prefetchSize': PREFETCH,
    'activemq.maximumPendingMessageLimit': PENDING_LIMIT,
  });
  return async (sent) => {
    while (numbers.length < KEPT) {
      const before = numbers.length;
      await client.request('ACK', { id: lastAckId });
      await client.until(() => numbers.length > before);
    }
    const wrong = numbers.find((number, index) => number !== (index < PREFETCH ? index : sent - KEPT + index));
    if (wrong !== undefined) throw new Error(`the slow subscriber got message ${wrong} of ${sent} out of turn`);
  };
}
