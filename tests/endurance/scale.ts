// Many connections and many destinations: npm run test:scale [-- --connections 10000 --destinations 100000].
// Both this process and the broker need a limit of open files above the number of connections.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect } from '../../client/index.js';
import { ask, eventually } from '../admin/support.js';
import { OpenWireClient, textOf, topic } from '../support/openwire-client.js';
import { StompClient } from '../support/stomp-client.js';
import { inMb, memoryOf, openFilesOf } from './footprint.js';
import { errorsOf, numericFlags, problemsIn, startWithHttp } from './support.js';

const { connections, destinations } = numericFlags({ connections: 10_000, destinations: 100_000 });

const AT_ONCE = 200;
const SENDERS = 50;

async function eachOf<Result>(count: number, work: (index: number) => Promise<Result>) {
  const results: Result[] = [];
  let next = 0;
  const loop = async () => {
    for (let index = next++; index < count; index = next++) results[index] = await work(index);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, loop));
  return results;
}

async function timed<Result>(what: string, work: () => Promise<Result>) {
  const began = performance.now();
  const result = await work();
  console.log(`${what}: ${((performance.now() - began) / 1000).toFixed(1)} s`);
  return result;
}

test(`${connections} connections are served at once, and leave nothing behind`, async (t) => {
  const broker = await startWithHttp(t);
  const files = openFilesOf(broker);
  const clients = await timed('Connecting and subscribing', () =>
    eachOf(connections, async (index) => {
      if (index % 2 === 0) {
        const client = await StompClient.connect(broker.stompPort);
        await client.subscribe('/topic/all');
        const send = () => client.send('/queue/answers', String(index), { persistent: true });
        return { client, send, receive: async () => String((await client.next()).body) };
      }
      // This client sends no keep-alives.
      const client = await OpenWireClient.connect(broker.openwirePort, { wire: { maxInactivityDuration: 0 } });
      await client.subscribe(topic('all'));
      const send = () => client.send({ kind: 'Queue', name: 'answers' }, String(index), { persistent: true });
      return { client, send, receive: async () => textOf(await client.receive()) };
    }),
  );
  const sender = await StompClient.connect(broker.stompPort);
  await timed('One message to all, and one from each', async () => {
    await sender.send('/topic/all', 'to all');
    await eachOf(connections, async (index) => {
      assert.equal(await clients[index]?.receive(), 'to all');
      await clients[index]?.send();
    });
  });
  assert.equal(new Set(await sender.drain('/queue/answers')).size, connections);
  console.log(`Memory: ${inMb(memoryOf(broker))}`);
  await Promise.all([sender, ...clients.map(({ client }) => client)].map((client) => client.destroy()));
  await eventually(async () => assert.ok(openFilesOf(broker) <= files));
  assert.deepEqual(errorsOf(broker), []);
});

test(`${destinations} queues each keep a message across a kill, and deliver it`, async (t) => {
  const first = await startWithHttp(t);
  // One connection makes one destination at a time, with a sync for each.
  const senders = await eachOf(SENDERS, () => StompClient.connect(first.stompPort));
  await timed('Making them', () =>
    eachOf(destinations, async (index) =>
      senders[index % SENDERS]?.send(`/queue/many.${index}`, String(index), { persistent: true }),
    ),
  );
  console.log(`Memory: ${inMb(memoryOf(first))}`);
  await first.stop('SIGKILL');

  const broker = await timed('Starting again', () => startWithHttp(t, { folder: first.folder }));
  const { queues, totals } = (await ask(broker.http, '/api/overview')).json;
  assert.deepEqual([queues, totals.depth], [destinations, destinations]);
  const client = await connect(broker.url);
  await timed('Draining them through one wildcard', async () => {
    const seen = new Set<string>();
    for await (const message of await client.consume('many.>')) {
      assert.equal(message.destination, `queue://many.${message.text()}`);
      await message.ack();
      if (seen.add(message.text()).size === destinations) break;
    }
    await client.close();
  });
  console.log(`Memory: ${inMb(memoryOf(broker))}`);
  assert.equal((await ask(broker.http, '/api/overview')).json.usage.store.usedBytes, 0);
  assert.equal((await broker.stop()).code, 0);
  assert.deepEqual([errorsOf(first), errorsOf(broker), problemsIn(broker)], [[], [], []]);
});
