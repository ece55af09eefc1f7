import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, test } from 'node:test';
import { deflateSync } from 'node:zlib';
import { decodePrimitiveMap, encodePrimitiveMap } from '../../model/message/primitives.js';
import { hex, make } from '../protocols/openwire-codec-support.js';
import { OpenWireClient, queue, textContent, textOf } from '../support/openwire-client.js';
import { StompClient, type StompHeaders } from '../support/stomp-client.js';
import { startThreadedBroker } from '../support/threaded-broker.js';

const broker = await startThreadedBroker();
after(() => broker.stop());
const [openwirePort = 0, stompPort = 0] = broker.ports;
const jms = await OpenWireClient.connect(openwirePort);
const stomp = await StompClient.connect(stompPort);

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

async function toStomp(body: string | Uint8Array, options: Parameters<typeof jms.send>[2] = {}) {
  const destination = queue();
  await jms.send(destination, body, { persistent: true, ...options });
  await stomp.subscribe(`/queue/${destination.name}`);
  return stomp.next();
}

async function toJms(body: string | Uint8Array, headers: StompHeaders = {}) {
  const destination = queue();
  await stomp.send(`/queue/${destination.name}`, body, { persistent: true, ...headers });
  await jms.subscribe(destination);
  const { message } = await jms.receive();
  assert.ok(message);
  return message;
}

test('an emoji is converted between the two forms of UTF-8', async () => {
  const javaForm = hex('00000006 eda0bd edb880');
  const message = await toJms('😀');
  assert.deepEqual([message.kind, message.content], ['TextMessage', javaForm]);
  const { body, headers } = await toStomp(javaForm, { kind: 'TextMessage' });
  assert.deepEqual([body.toString(), headers.has('content-length')], ['😀', false]);
});

test('text with a NUL has a content-length and is still marked as text', async () => {
  const javaForm = hex('00000004 61 c080 62');
  const message = await toJms(Buffer.from('a\0b'), { 'amq-msg-type': 'text' });
  assert.deepEqual([message.kind, message.content], ['TextMessage', javaForm]);
  const { body, headers } = await toStomp(javaForm, { kind: 'TextMessage' });
  assert.deepEqual([body.toString(), headers.get('amq-msg-type')], ['a\0b', 'text']);
});

test('bytes cross unchanged, even none', async () => {
  for (const bytes of [EVERY_BYTE, Buffer.alloc(0)]) {
    const message = await toJms(bytes);
    assert.deepEqual([message.kind, message.content], ['BytesMessage', bytes]);
    const { body, headers } = await toStomp(bytes);
    assert.deepEqual([body, headers.get('content-length')], [bytes, String(bytes.length)]);
  }
});

test('a compressed body is inflated for STOMP, and left alone for OpenWire', async () => {
  const text = deflateSync(textContent('packed 😀'));
  assert.equal((await toStomp(text, { kind: 'TextMessage', compressed: true })).body.toString(), 'packed 😀');
  // Java compresses its whole buffer, past the end of the body.
  const bytes = Buffer.concat([hex('00000100'), deflateSync(Buffer.concat([EVERY_BYTE, Buffer.alloc(772)]))]);
  assert.deepEqual((await toStomp(bytes, { compressed: true })).body, EVERY_BYTE);

  const destination = queue();
  await jms.send(destination, bytes, { compressed: true });
  await jms.subscribe(destination);
  const { message } = await jms.receive();
  assert.deepEqual([message?.compressed, message?.content], [true, bytes]);
});

test('a map message reaches STOMP with its headers, and its body as JSON', async () => {
  const { body, headers } = await toStomp(encodePrimitiveMap(new Map()), { kind: 'MapMessage', type: 'order' });
  assert.deepEqual([body.toString(), headers.get('type')], ['{"map":""}', 'order']);
});

test('headers and properties cross both ways', async () => {
  const expires = 4_000_000_000_000;
  const headers = { 'correlation-id': 'c', type: 't', 'reply-to': '/topic/r', priority: '9', expires: String(expires) };
  const fields = { correlationId: 'c', type: 't', replyTo: make('Topic', { name: 'r' }), priority: 9 };
  const properties = new Map([['colour', { type: 'string', value: 'red:\n😀' } as const]]);

  const message = await toJms('', { ...headers, colour: 'red:\n😀', JMSXGroupID: 'g', JMSXUserID: 'forged' });
  assert.deepEqual({ ...message, ...fields, expiration: expires, groupId: 'g', userId: null }, message);
  assert.deepEqual(decodePrimitiveMap(message.properties ?? Buffer.alloc(0)), properties);

  const frame = await toStomp('', { ...fields, expiration: expires, properties: encodePrimitiveMap(properties) });
  const shown = Object.fromEntries(frame.headers);
  assert.deepEqual({ ...shown, ...headers, colour: 'red:\n😀', persistent: 'true' }, shown);
});

test('a JMS client answers to a STOMP temporary queue', async () => {
  await stomp.subscribe('/temp-queue/replies');
  const { replyTo } = await toJms('request', { 'reply-to': '/temp-queue/replies' });
  assert.equal(replyTo?.kind, 'TempQueue');
  await jms.send(replyTo, 'reply');
  const { body, headers } = await stomp.next();
  assert.deepEqual([body.toString(), headers.get('destination')], ['reply', '/temp-queue/replies']);
});

test('a message several times the size of a ring crosses whole, and holds its place', async () => {
  const large = randomBytes(5 * 1024 * 1024);
  assert.ok((await toStomp(large)).body.equals(large));

  const destination = queue();
  await jms.subscribe(destination);
  stomp.write('SEND', { destination: destination.name, 'content-length': large.length }, large);
  stomp.write('SEND', { destination: destination.name }, 'behind');
  assert.ok(large.equals((await jms.receive()).message?.content ?? Buffer.alloc(0)));
  assert.equal(textOf(await jms.receive()), 'behind');
});
