import assert from 'node:assert/strict';
import { connect, type Connection, type Consumer } from '../../../client/index.js';
import { ask, destinationPath } from '../../admin/support.js';
import { OpenWireClient, queue } from '../../support/openwire-client.js';
import { StompClient } from '../../support/stomp-client.js';
import { xaStep, xid } from '../../support/xa.js';

export interface BrokerAddresses {
  url: string;
  http: string;
  openwirePort: number;
  stompPort: number;
}

/** A client that connects, works and disconnects. Names are never reused, so any state kept by name would grow. */
type ClientScenario = (addresses: BrokerAddresses, name: string) => Promise<void>;

const BODY = 'x'.repeat(500);

async function next(consumer: Consumer) {
  const message = await consumer.receive({ timeout: 60_000 });
  assert.ok(message, 'a message comes');
  return message;
}

function withClient(
  work: (client: Connection, name: string, addresses: BrokerAddresses) => Promise<void>,
): ClientScenario {
  return async (addresses, name) => {
    const client = await connect(addresses.url, { clientId: name });
    await work(client, name, addresses).finally(() => client.close());
  };
}

export const CLIENT_SCENARIOS: ClientScenario[] = [
  withClient(async function askWithTemporaryQueue(client, name) {
    assert.equal((await client.request('service', name, { groupId: 'one' })).text(), name);
  }),
  withClient(async function abandonTemporaries(client) {
    for (const kind of ['queue', 'topic'] as const) {
      const temporary = await client.createTemporary(kind);
      await client.consume(temporary);
      await client.send(temporary, BODY);
    }
  }),
  withClient(async function subscribeDurably(client, name) {
    const options = { durable: name, selector: `owner = '${name}'` };
    await (await client.consume('topic://news.>', options)).close();
    for (const _ of [1, 2]) await client.send('topic://news.local', BODY, { properties: { owner: name } });
    const consumer = await client.consume('topic://news.>', options);
    await (await next(consumer)).ack();
    await consumer.close();
    await client.unsubscribe(name);
  }),
  withClient(async function useOwnQueue(client, name, { http }) {
    await client.transaction((transaction) => transaction.send(name, BODY, { groupId: name }));
    await client.send(name, BODY, { delay: 10 });
    const consumer = await client.consume(name);
    await (await next(consumer)).deadLetter(name);
    await next(consumer);
    await consumer.close();
    assert.equal((await ask(http, destinationPath(`queue://${name}`), { method: 'DELETE' })).status, 204);
  }),
  async function vanishOverStomp({ stompPort }, name) {
    const client = await StompClient.connect(stompPort, { 'client-id': name, 'heart-beat': '60000,60000' });
    await client.subscribe('/topic/ticks', { ack: 'client', selector: `name <> '${name}'` });
    await client.subscribe('/topic/ActiveMQ.Advisory.Connection');
    await client.subscribe(`/temp-queue/${name}`);
    await client.request('BEGIN', { transaction: name });
    await client.send('/queue/steady', BODY, { transaction: name, persistent: true });
    client.socket.write('SEND\ndestination:/queue/steady\n\nhalf a fra');
    await client.destroy();
  },
  async function commitBranch({ openwirePort }, name) {
    const client = await OpenWireClient.connect(openwirePort);
    await xaStep(client, 'begin', name);
    await client.send(queue('steady'), BODY, { persistent: true, transactionId: xid(name) });
    for (const step of ['prepare', 'commit'] as const) await xaStep(client, step, name);
    await xaStep(client, 'begin', `${name} is left open`);
    await client.destroy();
  },
];

/** Starts the clients that stay connected. The returned function sends their messages for one scenario. */
export async function startLongLivedClients(client: Connection) {
  await client.handle('service', (request) => request.reply(request.text(), { persistent: false }));
  for (const destination of ['steady', 'topic://ticks', 'ActiveMQ.DLQ']) await client.handle(destination, () => {});
  // A backlog of a fixed depth, so that messages go through the store's file and not only through its journal.
  await Promise.all(Array.from({ length: 5000 }, () => client.send('backlog', BODY)));
  const backlog = await client.consume('backlog', { prefetchSize: 100 });
  return async () => {
    const sends = [1, 2, 3, 4].flatMap(() => [
      client.send('steady', BODY),
      client.send('steady', BODY, { persistent: false, timeToLive: 60_000 }),
      client.send('topic://ticks', BODY, { persistent: false, properties: { name: 'tick' } }),
      client.send('backlog', BODY).then(async () => (await next(backlog)).ack()),
    ]);
    await Promise.all(sends);
  };
}
