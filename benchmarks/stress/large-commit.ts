import { randomUUID } from 'node:crypto';
import { OpenWireClient, queue } from '../../tests/support/openwire-client.js';
import { xaStep, xid } from '../../tests/support/xa.js';
import { MB } from '../support/benchmark.js';
import { frameOf, type StompClient } from '../support/stomp-client.js';
import { STORES, stressBenchmark } from './support/stress-benchmark.js';
import type { StressRun } from './support/stress-run.js';

const SMALL_MESSAGES = 300_000;
const SMALL_BYTES = 500;
const SENDS_IN_FLIGHT = 500;
const ALLOWANCE = { roundTripMs: 1000 };
const transaction = 'large';

/** The default memory limit, scaled up with the size of the transaction. */
function memoryUsageFor(run: StressRun): string {
  const limit = Math.max(1024, Math.ceil((2 * run.sized(SMALL_MESSAGES) * 1024) / MB));
  return `<systemUsage><systemUsage><memoryUsage><memoryUsage limit="${limit} mb"/></memoryUsage></systemUsage></systemUsage>`;
}

async function begin(run: StressRun, count: number, bodyBytes: number, queues: number = 1): Promise<StompClient> {
  const client = await run.broker.connect();
  const body = 'x'.repeat(bodyBytes);
  for (let number = 0; number < queues; number++) {
    await client.request('SEND', { destination: `/queue/large.${number}` });
  }
  await client.request('BEGIN', { transaction });
  for (let number = 0; number < count; number++) {
    const headers = { destination: `/queue/large.${number % queues}`, persistent: 'true', transaction, receipt: 0 };
    client.writeRequest(frameOf('SEND', headers, body));
    await client.waitForReceipts(bodyBytes < MB ? SENDS_IN_FLIGHT : 1);
  }
  await client.waitForReceipts();
  return client;
}

async function commitAcknowledgements(run: StressRun, count: number): Promise<void> {
  const client = await run.broker.connect();
  let received = 0;
  let lastId = '';
  client.onMessage = (frame) => {
    if (++received === count) lastId = /\nack:(.*)/.exec(frame.toString())?.[1] ?? '';
  };
  const subscription = { id: 0, destination: '/queue/large.0', ack: 'client', 'activemq.prefetchSize': count };
  await client.request('SUBSCRIBE', subscription);
  await client.until(() => received >= count);
  await client.request('BEGIN', { transaction });
  async function commit(): Promise<void> {
    await client.request('ACK', { id: lastId, transaction });
    await client.request('COMMIT', { transaction });
    await run.until('they have left the store', ({ usage }) => usage.store.usedBytes < (count * SMALL_BYTES) / 10 + MB);
  }
  await run.observe(ALLOWANCE, commit, 'acknowledgements');
}

async function commitBranch(run: StressRun, count: number): Promise<void> {
  const client = await OpenWireClient.connect(run.broker.openwirePort);
  const name = randomUUID();
  const body = 'x'.repeat(SMALL_BYTES);
  await xaStep(client, 'begin', name);
  for (let number = 1; number <= count; number++) {
    client.write(client.message(queue('large.0'), body, { persistent: true, transactionId: xid(name) }));
    if (number % SENDS_IN_FLIGHT === 0) await client.sync();
  }
  await xaStep(client, 'end', name);
  await run.observe(ALLOWANCE, () => xaStep(client, 'prepare', name), 'XA prepare');
  await run.observe(ALLOWANCE, () => xaStep(client, 'commit', name), 'XA commit');
  await client.destroy();
}

export const largeCommit = stressBenchmark({
  name: 'large-commit',
  about: 'a transaction of 150 MB: small or large messages, many queues, acknowledgements, XA, a rollback',
  stores: STORES,
  async run(run) {
    const count = run.sized(SMALL_MESSAGES);
    async function end(name: string, command: string, ...shape: [number, number, number?]): Promise<void> {
      await run.start(memoryUsageFor(run));
      const client = await begin(run, ...shape);
      await run.observe({ ...ALLOWANCE, destinations: shape[2] }, () => client.request(command, { transaction }), name);
    }
    await end('small messages', 'COMMIT', count, SMALL_BYTES);
    // A consumer can have at most 1,000,000 unacknowledged messages.
    if (count <= 1_000_000) await commitAcknowledgements(run, count);
    await end('1 MB messages', 'COMMIT', run.sized(150), MB);
    await end('1,000 queues', 'COMMIT', count, SMALL_BYTES, run.trial.scaled(1000));
    await end('rollback', 'ABORT', count, SMALL_BYTES);
    await run.start(memoryUsageFor(run));
    await commitBranch(run, count);
  },
});
