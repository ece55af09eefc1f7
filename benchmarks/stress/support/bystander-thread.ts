// Makes persistent round trips until it is told to stop. It has a thread of its own, so that the load cannot delay it.
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { frameOf, StompClient } from '../../support/stomp-client.js';

/** A connection's first four are on its own shard; the others reach the rest. */
const QUEUES = 12;
const PAUSE_MS = 5;

const client = new StompClient(workerData as number, (error) => {
  throw error;
});
const state = { sent: 0, received: 0, isStopped: false };
client.onMessage = () => state.received++;
parentPort?.once('message', () => (state.isStopped = true));

async function timeRoundTrip(): Promise<number> {
  const began = performance.now();
  const destination = `/queue/bystander.${state.sent++ % QUEUES}`;
  client.ask(frameOf('SEND', { destination, persistent: 'true', receipt: 0 }, 'x'));
  await client.answered();
  await client.until(() => state.received >= state.sent);
  return performance.now() - began;
}

await client.logIn(undefined);
for (let id = 0; id < QUEUES; id++) await client.request('SUBSCRIBE', { id, destination: `/queue/bystander.${id}` });
while (state.sent < QUEUES) await timeRoundTrip();
parentPort?.postMessage('ready');

const roundTrips: number[] = [];
do {
  roundTrips.push(await timeRoundTrip());
  await sleep(PAUSE_MS);
} while (!state.isStopped);
await client.disconnect();
parentPort?.postMessage(roundTrips);
