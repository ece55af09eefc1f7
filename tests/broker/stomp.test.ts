import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { after, test } from 'node:test';
import { STOMP_VERSIONS } from '../../protocols/stomp/frame.js';
import { StompClient, stompFrame } from '../support/stomp-client.js';
import { startThreadedBroker } from '../support/threaded-broker.js';

const broker = await startThreadedBroker({
  uris: ['stomp://127.0.0.1:0', 'stomp://127.0.0.1:0?transport.defaultHeartBeat=0,60'],
});
after(() => broker.stop());
const [port = 0, beatingPort = 0] = broker.ports;
const newQueue = () => `/queue/${randomUUID()}`;

for (const version of STOMP_VERSIONS) {
  test(`STOMP ${version} acknowledges, and what it leaves comes back marked as redelivered`, async () => {
    const queue = newQueue();
    const client = await StompClient.connect(port, {}, version);
    for (const body of ['a', 'b', 'c']) await client.send(queue, body, { persistent: true, note: 'x:y' });
    await client.subscribe(queue, { ack: 'client' });
    assert.equal((await client.next()).headers.get('note'), 'x:y');
    await client.request('ACK', client.ackHeadersFor(await client.next()));
    await client.disconnect();

    const next = await StompClient.connect(port, {}, version);
    await next.subscribe(queue);
    const { body, headers } = await next.next();
    assert.deepEqual([body.toString(), headers.get('redelivered')], ['c', 'true']);
  });
}

test('the highest common version is agreed, and none in common ends the connection', async () => {
  const { headers } = await new StompClient(port).handshake({ 'accept-version': '1.0, 1.1,2.0', 'client-id': 'a:b' });
  assert.deepEqual([headers.get('version'), headers.get('session')], ['1.1', 'a:b']);
  const stranger = new StompClient(port, '1.0');
  stranger.write('CONNECT', { 'accept-version': '2.0' });
  assert.equal((await stranger.next('ERROR')).headers.get('version'), '1.0,1.1,1.2');
  await stranger.closed;
});

test('a client id that is in use gets one ERROR and a close, and nothing sent behind it takes effect', async () => {
  const queue = newQueue();
  const holder = await StompClient.connect(port, { 'client-id': 'taken' });
  const second = new StompClient(port, '1.0');
  const connect = stompFrame('1.0', 'CONNECT', { 'client-id': 'taken' });
  second.socket.write(Buffer.concat([connect, stompFrame('1.0', 'SEND', { destination: queue }, 'x')]));
  await second.closed;
  assert.deepEqual(
    second.frames.map(({ command }) => command),
    ['ERROR'],
  );
  assert.deepEqual(await holder.drain(queue), []);
});

test('a frame that is refused gets an ERROR and leaves the connection open', async () => {
  const client = await StompClient.connect(port);
  const destination = newQueue();
  await assert.rejects(client.request('SEND'), /needs the header "destination"/);
  await assert.rejects(client.send(destination, 'x', { priority: 'high' }), /must be a whole number/);
  await assert.rejects(client.send(destination, 'x', { transaction: 'none' }), /has not been begun/);
  await assert.rejects(client.subscribe(destination, { selector: '(' }), /selector/i);
  await assert.rejects(client.request('UNSUBSCRIBE', { id: 'none' }), /no subscription "none"/);
  await assert.rejects(client.request('ACK', { id: '9-9' }), /not the ack header/);
  await assert.rejects(client.request('CONNECT'), /connected already/);
  assert.deepEqual(await client.drain(destination), []);
});

test('a SEND that is refused without a receipt fails its transaction', async () => {
  const client = await StompClient.connect(port);
  const destination = newQueue();
  client.write('BEGIN', { transaction: 't' });
  client.write('SEND', { destination, transaction: 't' }, 'fine');
  client.write('SEND', { destination, transaction: 't', expires: 'soon' }, 'lost');
  await assert.rejects(client.request('COMMIT', { transaction: 't' }), /"expires"/);
  assert.deepEqual(await client.drain(destination), []);
});

test('of repeated headers the first counts', async () => {
  const client = await StompClient.connect(port);
  const [first, second] = [newQueue(), newQueue()];
  await client.subscribe(first);
  client.socket.write(`SEND\ndestination:${first}\ndestination:${second}\na:1\na:2\n\n\0`);
  assert.deepEqual(
    (await client.next()).lines.filter(([name]) => name === 'a'),
    [['a', '1']],
  );
});

test('a browser gets copies and then an end marker', async () => {
  const client = await StompClient.connect(port);
  const queue = newQueue();
  await client.send(queue, 'kept', { persistent: true });
  await client.subscribe(queue, { browser: true });
  assert.deepEqual(await client.texts(1), ['kept']);
  assert.equal((await client.next()).headers.get('browser'), 'end');
  assert.deepEqual(await client.drain(queue), ['kept']);
});

test('heart-beats mirror the client, who goes with a reason when it falls silent', async () => {
  const client = new StompClient(port);
  assert.equal((await client.handshake({ 'heart-beat': '200,1' })).headers.get('heart-beat'), '50,200');
  assert.match((await client.next('ERROR')).headers.get('message') ?? '', /every 200 ms, and has fallen silent/);
  await client.closed;
  assert.ok(client.reader.lineFeeds > 2, 'there were line feeds besides those after the two frames');
});

test("the connector's default heart-beat stands in for a client that names none", async () => {
  const client = new StompClient(beatingPort);
  assert.equal((await client.handshake()).headers.get('heart-beat'), '60,0');
  await client.until(() => client.reader.lineFeeds > 2);
});

test('a client that sends all at once and half-closes gets every receipt', async () => {
  const destination = newQueue();
  const bodies = Array.from({ length: 500 }, (_, index) => String(index));
  const sends = bodies.map((body) => stompFrame('1.0', 'SEND', { destination, persistent: true, receipt: body }, body));
  const client = new StompClient(port, '1.0');
  client.socket.end(Buffer.concat([stompFrame('1.0', 'CONNECT'), ...sends, Buffer.from('SEND\nunfinished')]));
  await client.closed;
  assert.deepEqual(
    client.frames.slice(1).map(({ headers }) => headers.get('receipt-id')),
    bodies,
  );
  assert.deepEqual(await (await StompClient.connect(port)).drain(destination), bodies);
});
