import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { startBroker, StartupError, type BrokerOptions } from '../../../broker/index.js';
import { connect, type Connection } from '../../../client/index.js';
import { cleanUp, temporaryFolder } from '../../support/broker-process.js';
import { assertStompRoundTrip } from '../../support/stomp-round-trip.js';

async function start(t: TestContext, options?: BrokerOptions) {
  const broker = await startBroker(options);
  cleanUp(t, () => broker.stop());
  return broker;
}

async function open(t: TestContext, url: string) {
  const connection = await connect(url, { onError: () => {} });
  cleanUp(t, () => connection.close());
  return connection;
}

async function textsIn(connection: Connection, queue: string) {
  const texts = [];
  for await (const message of connection.browse(queue)) texts.push(message.text());
  return texts;
}

const refusal = (reason: RegExp) => (error: unknown) => error instanceof StartupError && reason.test(error.message);

test('with no options it serves on a free port and as vm://localhost, beside others', async (t) => {
  const [one, other] = await Promise.all([start(t), start(t)]);
  assert.match(one.url, /^tcp:\/\/127\.0\.0\.1:[1-9]\d*$/);
  assert.deepEqual([one.vmUrl, other.vmUrl], ['vm://localhost', 'vm://localhost-2']);
  await (await open(t, one.url)).send('q', 'for one');
  await (await open(t, other.vmUrl)).send('q', 'for the other');
  assert.deepEqual(await textsIn(await open(t, one.vmUrl), 'q'), ['for one']);
  assert.deepEqual(await textsIn(await open(t, other.url), 'q'), ['for the other']);
});

test('vm:// carries large messages between shards, with no port open', async (t) => {
  const broker = await start(t, { name: 'north / 北', connectors: [], workers: 2 });
  assert.deepEqual([broker.url, broker.urls], [broker.vmUrl, []]);
  const [sender, receiver] = [await open(t, broker.url), await open(t, broker.url)];
  const consumer = await receiver.consume('q');
  const bodies = [3_000_000, 1, 700_000, 700_000].map((length, index) => Buffer.alloc(length, index));
  await Promise.all(bodies.map((body) => sender.send('q', body)));
  for (const body of bodies) assert.ok((await consumer.receive())?.bytes().equals(body));
});

test('a stop ends its clients and frees its name, and may be repeated', async (t) => {
  const broker = await start(t, { name: 'shop' });
  const connection = await open(t, 'vm://shop');
  await assert.rejects(startBroker({ name: 'shop' }), refusal(/"shop" is running/));
  await Promise.all([broker.stop(), broker[Symbol.asyncDispose]()]);
  assert.ok((await connection.closed) instanceof Error);
  await assert.rejects(connect('vm://shop'), /shop/);
  await start(t, { name: 'shop' });
  await broker.stop();
  await open(t, 'vm://shop');
});

test('a client that comes during the start waits for it, or fails with it', async (t) => {
  const dataDirectory = temporaryFolder(t);
  await Promise.all([start(t, { name: 'early', dataDirectory }), open(t, 'vm://early')]);
  await Promise.all([
    assert.rejects(startBroker({ name: 'second', dataDirectory }), refusal(/in use by another broker/)),
    assert.rejects(connect('vm://second')),
  ]);
  await start(t, { name: 'second' });
});

test('a data directory keeps messages, until a start is told to delete them', async (t) => {
  const dataDirectory = temporaryFolder(t);
  const startAndSend = async (text: string, options: BrokerOptions = {}) => {
    const broker = await start(t, { dataDirectory, ...options });
    const connection = await connect(broker.vmUrl);
    await connection.send('q', text);
    const texts = await textsIn(connection, 'q');
    await connection.close();
    await broker.stop();
    return texts;
  };
  await startAndSend('a');
  assert.deepEqual(await startAndSend('b'), ['a', 'b']);
  assert.deepEqual(await startAndSend('c', { deleteAllMessagesOnStartup: true }), ['c']);
  assert.deepEqual(await startAndSend('d'), ['c', 'd']);
  writeFileSync(join(dataDirectory, 'millrace', 'data.mdb'), 'damaged');
  assert.deepEqual(await startAndSend('e', { deleteAllMessagesOnStartup: true }), ['e']);
});

test('a failover client carries on with the next broker of that name', async (t) => {
  const options = { name: 'relay', dataDirectory: temporaryFolder(t) };
  const first = await start(t, options);
  const connection = await connect('failover:(vm://relay)?maxReconnectDelay=50');
  await connection.send('q', 'before');
  await first.stop();
  await Promise.all([connection.send('q', 'during'), start(t, options)]);
  assert.deepEqual(await textsIn(connection, 'q'), ['before', 'during']);
  await connection.close();
});

test('it runs an activemq.xml, and gives the URL of each connector', async (t) => {
  const configFile = join(temporaryFolder(t), 'activemq.xml');
  const connectors = ['stomp', 'auto+nio']
    .map((scheme) => `<transportConnector uri="${scheme}://127.0.0.1:0"/>`)
    .join('');
  writeFileSync(
    configFile,
    `<broker brokerName="filed" persistent="false"><transportConnectors>${connectors}</transportConnectors></broker>`,
  );
  const { name, url, urls } = await start(t, { configFile, log: () => {} });
  const [stomp = '', openWire] = urls;
  assert.deepEqual([name, url, new URL(stomp).protocol], ['filed', openWire, 'stomp:']);
  await assertStompRoundTrip(Number(new URL(stomp).port));
  await open(t, url);
});
