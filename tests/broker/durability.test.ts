import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startBrokerProcess } from '../support/broker-process.js';
import { OpenWireClient, queue } from '../support/openwire-client.js';
import { StompClient } from '../support/stomp-client.js';

const WINDOW = 200;
const CONFIRMATIONS_BEFORE_THE_END = 1000;

/** Keeps a window of numbered persistent sends in flight until the connection ends. */
function produce(client: OpenWireClient | StompClient, name: string) {
  let sent = 0;
  const confirmed = () => client.frames.length;
  const send = (body: string) => {
    if (client instanceof StompClient)
      client.write('SEND', { destination: name, persistent: true, receipt: body }, body);
    else client.write(client.message(queue(name), body, { persistent: true, responseRequired: true }));
  };
  const fillWindow = () => {
    while (sent < confirmed() + WINDOW && client.socket.writable) send(String(sent++));
  };
  client.frames.length = 0;
  client.socket.on('data', fillWindow);
  fillWindow();
  return { name, client, confirmed };
}

for (const [signal, workers] of [
  ['SIGKILL', 1],
  ['SIGKILL', 4],
  ['SIGTERM', 4],
] as const) {
  test(`${signal} under load, with ${workers} worker(s), loses nothing confirmed and keeps the order`, async (t) => {
    const first = await startBrokerProcess(t, { workers });
    const pair = () => [StompClient.connect(first.stompPort), OpenWireClient.connect(first.openwirePort)];
    const clients = await Promise.all([...pair(), ...pair()]);
    const producers = clients.map((client, index) => produce(client, `queue.${index}`));
    for (const { client, confirmed } of producers)
      await client.until(() => confirmed() >= CONFIRMATIONS_BEFORE_THE_END);
    assert.deepEqual(
      await first.stop(signal),
      signal === 'SIGKILL' ? { code: null, signal } : { code: 0, signal: null },
    );

    const second = await startBrokerProcess(t, { workers: 2, folder: first.folder });
    const reader = await StompClient.connect(second.stompPort);
    for (const { name, client, confirmed } of producers) {
      await client.closed;
      assert.ok(
        client.frames.every((frame) => ('kind' in frame ? frame.kind : frame.command).match(/^Response|RECEIPT/)),
      );
      const bodies = await reader.drain(name);
      assert.ok(bodies.length >= confirmed(), `${name} has ${bodies.length} of the ${confirmed()} confirmed`);
      assert.deepEqual(bodies, Array.from(bodies.keys(), String));
    }
  });
}

test('a clean stop keeps acknowledgements that nobody waited for, and the redelivered flags of delivered messages', async (t) => {
  const first = await startBrokerProcess(t, { workers: 4 });
  const client = await StompClient.connect(first.stompPort);
  const names = ['a', 'b', 'c', 'd'];
  for (const name of names) for (const body of ['done', 'left']) await client.send(name, body, { persistent: true });
  const done = [];
  for (const name of names) {
    await client.subscribe(name, { ack: 'client-individual' });
    done.push(await client.next());
    await client.next();
  }
  await client.subscribe('/topic/echo');
  for (const message of done) client.write('ACK', client.ackHeadersFor(message));
  // The echo shows that the broker has read the ACKs, without making it sync them as a receipt would.
  client.write('SEND', { destination: '/topic/echo' });
  await client.next();
  assert.equal((await first.stop()).code, 0);

  const second = await startBrokerProcess(t, { workers: 1, folder: first.folder });
  const reader = await StompClient.connect(second.stompPort);
  for (const name of names) {
    await reader.subscribe(name);
    const { body, headers } = await reader.next();
    assert.deepEqual([body.toString(), headers.get('redelivered')], ['left', 'true']);
  }
});
