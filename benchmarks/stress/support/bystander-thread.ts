// Makes persistent round trips until told to stop, on a separate thread so that the load cannot delay them.
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { OpenWireClient, queue } from '../../../tests/support/openwire-client.js';
import { frameOf, StompClient } from '../../support/stomp-client.js';

const QUEUES = 12;
const PAUSE_MS = 5;

export interface Ports {
  readonly stompPort: number;
  readonly openwirePort: number;
}

const { stompPort, openwirePort } = workerData as Ports;
const state = { sent: 0, received: 0, isStopped: false };
parentPort?.once('message', () => (state.isStopped = true));

// Each port may have a shard to itself, so there is a connection to each.
const stomp = new StompClient(stompPort, (error) => {
  throw error;
});
stomp.onMessage = () => state.received++;
await stomp.logIn(undefined);
for (let id = 0; id < QUEUES; id++) await stomp.request('SUBSCRIBE', { id, destination: `/queue/bystander.${id}` });

const openwire = await OpenWireClient.connect(openwirePort, { wire: { maxInactivityDuration: 0 } });
const openwireQueue = queue('bystander.openwire');
await openwire.subscribe(openwireQueue);

async function timeOverStomp(): Promise<number> {
  const began = performance.now();
  const destination = `/queue/bystander.${state.sent++ % QUEUES}`;
  stomp.writeRequest(frameOf('SEND', { destination, persistent: 'true', receipt: 0 }, 'x'));
  await stomp.waitForReceipts();
  await stomp.until(() => state.received >= state.sent);
  return performance.now() - began;
}

async function timeOverOpenWire(): Promise<number[]> {
  const began = performance.now();
  await openwire.send(openwireQueue, 'x', { persistent: true });
  const dispatch = await openwire.receive();
  const received = performance.now();
  await openwire.acknowledge(dispatch);
  return [received - began, performance.now() - received];
}

while (state.sent < QUEUES) await Promise.all([timeOverStomp(), timeOverOpenWire()]);
parentPort?.postMessage('ready');

const roundTrips: number[] = [];
do {
  roundTrips.push(...(await Promise.all([timeOverStomp(), timeOverOpenWire()])).flat());
  await sleep(PAUSE_MS);
} while (!state.isStopped);
await Promise.all([stomp.disconnect(), openwire.disconnect()]);
parentPort?.postMessage(roundTrips);
