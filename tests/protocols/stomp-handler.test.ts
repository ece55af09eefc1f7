import assert from 'node:assert/strict';
import { test } from 'node:test';
import { StompHandler } from '../../protocols/stomp/stomp-handler.js';
import { startProtocolRig } from '../support/recording-transport.js';
import { ServerFrameReader, stompFrame, type StompHeaders } from '../support/stomp-client.js';

/** How many MESSAGE frames each write holds, when a subscriber comes to a queue of three. */
async function messagesPerWrite(headers: StompHeaders, disableAsyncDispatch: boolean) {
  const { transport, host, settle, stomp } = await startProtocolRig();
  const handler = new StompHandler(transport, host, { ...stomp, disableAsyncDispatch });
  handler.receive(stompFrame('1.2', 'CONNECT', { 'accept-version': '1.2' }));
  for (const body of ['a', 'b', 'c']) handler.receive(stompFrame('1.2', 'SEND', { destination: '/queue/q' }, body));
  await settle();
  transport.writes.length = 0;
  handler.receive(stompFrame('1.2', 'SUBSCRIBE', { destination: '/queue/q', id: 1, ...headers }));
  await settle();
  return transport.writes.map((bytes) => new ServerFrameReader('1.2').read(bytes).length);
}

test("a subscription's messages are gathered into one write", async () => {
  assert.deepEqual(await messagesPerWrite({}, false), [3]);
});

test('activemq.dispatchAsync:false writes each message at once', async () => {
  assert.deepEqual(await messagesPerWrite({ 'activemq.dispatchAsync': false }, false), [1, 1, 1]);
});

test('disableAsyncDispatch writes each message at once, whatever the subscription asks', async () => {
  assert.deepEqual(await messagesPerWrite({ 'activemq.dispatchAsync': true }, true), [1, 1, 1]);
});

test('a client has 30 s to send its CONNECT', async () => {
  const { transport, host, settle, stomp } = await startProtocolRig();
  new StompHandler(transport, host, stomp).receive(Buffer.from('CONN'));
  assert.equal(transport.deadline?.milliseconds, 30_000);
  transport.deadline.onTimeout();
  await settle();
  assert.match(Buffer.concat(transport.writes).toString(), /^ERROR\nmessage:The client sent no greeting/);
  assert.ok(transport.isClosed);
});
