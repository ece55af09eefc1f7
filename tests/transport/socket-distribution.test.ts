import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { after, test } from 'node:test';
import { StartupError } from '../../model/errors.js';
import { probeSocketDistribution } from '../../transport/socket-distribution.js';
import { StompClient } from '../support/stomp-client.js';
import { startThreadedBroker } from '../support/threaded-broker.js';

const WORKERS = 3;
/** If the system picks shards at random, this many miss one about once in ten billion runs. */
const CLIENTS = 60;

const spread = await probeSocketDistribution(WORKERS);
const broker = await startThreadedBroker({ uris: ['stomp://127.0.0.1:0'], workers: WORKERS });
after(() => broker.stop());
const [port = 0] = broker.ports;

function assertRefused(taken: number) {
  return assert.rejects(startThreadedBroker({ uris: [`stomp://127.0.0.1:${taken}`], workers: 2 }), {
    constructor: StartupError,
    message: new RegExp(`cannot listen on 127.0.0.1:${taken}: the port is in use$`),
  });
}

test('the probe finds what this Node is known to have', async () => {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  if (major > 26 || (major === 26 && minor >= 10)) assert.equal(spread, 'transfer');
  else if (major >= 24 && process.platform === 'linux') assert.notEqual(spread, 'pinned');
  else if (major === 20) assert.equal(spread, 'pinned');
  assert.equal(await probeSocketDistribution(1), 'pinned');
});

test(`connections go to the shards (here: ${spread}), and each gets a topic's message`, async () => {
  const clients = await Promise.all(Array.from({ length: CLIENTS }, () => StompClient.connect(port)));
  const counts = (await broker.statistics()).shards.map(({ connections }) => connections);
  if (spread === 'reusePort') assert.ok(!counts.includes(0), `the shards have ${counts.join(', ')}`);
  else assert.deepEqual(counts, spread === 'pinned' ? [CLIENTS, 0, 0] : [20, 20, 20]);

  await Promise.all(clients.map((client) => client.subscribe('/topic/all')));
  await clients[0]?.send('/topic/all', 'news');
  for (const client of clients) assert.deepEqual(await client.texts(1), ['news']);
});

test('a port that another broker has is refused, though the system would let the two share it', async () => {
  await assertRefused(port);
  await StompClient.connect(port);
});

test('a port that another program has is refused', async (t) => {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  await assertRefused((server.address() as AddressInfo).port);
});
