import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Command } from '../../protocols/openwire/codec/commands.js';
import { wireFormatInfoOf } from '../../protocols/openwire/codec/negotiation.js';
import { OpenWireHandler } from '../../protocols/openwire/openwire-handler.js';
import { queue } from '../support/openwire-client.js';
import { startProtocolRig } from '../support/recording-transport.js';
import { decodeAll, decoderFor, encodeAll, encoderFor, JAVA_DEFAULTS, make } from './openwire-codec-support.js';

const WIRE = { ...JAVA_DEFAULTS, cache: false };
const IDS = { connectionId: 'ID:c', sessionId: -1, value: 1 };

/** How many dispatches each write holds, when a consumer comes to a queue of three. */
async function messagesPerWrite(dispatchAsync: boolean, disableAsyncDispatch: boolean) {
  const { transport, host, settle, openwire } = await startProtocolRig();
  const handler = new OpenWireHandler(transport, host, { ...openwire, disableAsyncDispatch });
  const write = (...commands: Command[]) => handler.receive(encodeAll(encoderFor(WIRE), commands));
  const destination = queue();
  const producerId = make('ProducerId', IDS);
  write(wireFormatInfoOf(WIRE, { name: 'Test', version: '1' }));
  write(make('ConnectionInfo', { connectionId: make('ConnectionId', { value: IDS.connectionId }), clientId: 'c' }));
  for (const producerSequenceId of [1, 2, 3]) {
    write(
      make('Message', { destination, producerId, messageId: make('MessageId', { producerId, producerSequenceId }) }),
    );
  }
  await settle();
  transport.writes.length = 0;
  write(make('ConsumerInfo', { consumerId: make('ConsumerId', IDS), destination, prefetchSize: 10, dispatchAsync }));
  await settle();
  return transport.writes.map((bytes) => decodeAll(decoderFor(WIRE), [bytes]).length);
}

test("a consumer's messages are gathered into one write", async () => {
  assert.deepEqual(await messagesPerWrite(true, false), [3]);
});

test('dispatchAsync=false writes each message at once', async () => {
  assert.deepEqual(await messagesPerWrite(false, false), [1, 1, 1]);
});

test('disableAsyncDispatch writes each message at once, whatever the consumer asks', async () => {
  assert.deepEqual(await messagesPerWrite(true, true), [1, 1, 1]);
});

test('a client has 30 s to send its WireFormatInfo', async () => {
  const { transport, host, settle, openwire } = await startProtocolRig();
  new OpenWireHandler(transport, host, openwire).receive(Buffer.of(0, 0));
  assert.equal(transport.deadline?.milliseconds, 30_000);
  transport.deadline.onTimeout();
  await settle();
  assert.ok(transport.isClosed);
});
