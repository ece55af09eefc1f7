import type { BrokerProcess } from '../../support/broker-process.js';
import { frameOf, type Headers, type StompClient } from '../../support/stomp-client.js';

const CONNECTIONS_AT_ONCE = 100;
const SENDS_IN_FLIGHT = 500;

/** Calls `task` with each number below `count`, a hundred at a time. */
export async function forEachNumber(count: number, task: (number: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  async function work(): Promise<void> {
    while (next < count) await task(next++);
  }
  await Promise.all(Array.from({ length: CONNECTIONS_AT_ONCE }, work));
}

export function subscribeDurably(client: StompClient, destination: string, headers: Headers = {}): Promise<void> {
  const durable = { 'activemq.subscriptionName': 'durable', ack: 'client' };
  return client.request('SUBSCRIBE', { id: 0, destination, ...durable, ...headers });
}

/** Their client ids are `subscriber-0` and so on. */
export function addOfflineSubscribers(broker: BrokerProcess, count: number, destination: string): Promise<void> {
  return forEachNumber(count, async (number) => {
    const client = await broker.connect(`subscriber-${number}`);
    await subscribeDurably(client, destination);
    await client.disconnect();
  });
}

/** Persistent, unless the headers say otherwise. */
export async function sendEach(
  broker: BrokerProcess,
  count: number,
  bodyBytes: number,
  headersOf: (number: number) => Headers,
): Promise<void> {
  const client = await broker.connect();
  const body = 'x'.repeat(bodyBytes);
  for (let number = 0; number < count; number++) {
    client.ask(frameOf('SEND', { persistent: 'true', ...headersOf(number), receipt: 0 }, body));
    await client.answered(SENDS_IN_FLIGHT);
  }
  await client.answered();
  await client.disconnect();
}
