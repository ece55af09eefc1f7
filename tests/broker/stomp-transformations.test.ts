import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { deflateSync } from 'node:zlib';
import { decodePrimitiveMap, encodePrimitiveMap } from '../../model/message/primitives.js';
import { OpenWireClient, queue } from '../support/openwire-client.js';
import { StompClient, type ServerFrame } from '../support/stomp-client.js';
import { startThreadedBroker } from '../support/threaded-broker.js';

const broker = await startThreadedBroker({ workers: 2 });
after(() => broker.stop());
const [openwirePort = 0, stompPort = 0] = broker.ports;

const transformation = 'jms-map-json';
const MAP = new Map([['count', { type: 'int', value: 3 } as const]]);
const JSON_MAP = '{"map":{"entry":{"string":"count","int":3}}}';

test('a SEND with jms-map-json is a MapMessage, with or without content-length', async () => {
  const [producer, consumer] = await Promise.all([
    StompClient.connect(stompPort),
    OpenWireClient.connect(openwirePort),
  ]);
  await consumer.subscribe(queue('in'));
  for (const body of [JSON_MAP, Buffer.from('{"count":3}')]) {
    await producer.send('/queue/in', body, { transformation });
    const { message } = await consumer.next('MessageDispatch');
    assert.ok(message?.kind === 'MapMessage' && message.content);
    assert.deepEqual(decodePrimitiveMap(message.content), MAP);
  }
});

test('a MapMessage arrives as JSON, asked for or not, compressed or not', async () => {
  const [producer, consumer] = await Promise.all([
    OpenWireClient.connect(openwirePort),
    StompClient.connect(stompPort),
  ]);
  await consumer.subscribe('/queue/asked', { transformation });
  await consumer.subscribe('/queue/unasked');
  const content = encodePrimitiveMap(MAP);
  producer.write(producer.message(queue('asked'), content, { kind: 'MapMessage' }));
  producer.write(producer.message(queue('unasked'), deflateSync(content), { kind: 'MapMessage', compressed: true }));
  await consumer.send('/queue/unasked', JSON_MAP, { transformation });
  for (let count = 0; count < 3; count++) {
    const { lines, body } = await consumer.next();
    assert.deepEqual(
      lines.filter(([name]) => /transformation|content-length/.test(name)),
      [['transformation', transformation]],
    );
    assert.equal(body.toString(), JSON_MAP);
  }
});

const XML_MAP = '<map>\n  <entry>\n    <string>count</string>\n    <int>3</int>\n  </entry>\n</map>';

/** The transformation header and the body. */
const shown = ({ headers, body }: ServerFrame) => `${headers.get('transformation')} ${body.toString()}`;

test('a subscriber gets maps and string objects in the notation that it names, and text and bytes as they are', async () => {
  const client = await StompClient.connect(stompPort);
  const [xmlObject, jsonObject] = ['<string>hi</string>', '{"string":"hi"}'];
  for (const [asked, map, object] of [
    ['jms-xml', `jms-map-xml ${XML_MAP}`, `jms-object-xml ${xmlObject}`],
    ['jms-json', `jms-map-json ${JSON_MAP}`, `jms-object-json ${jsonObject}`],
    ['jms-byte', `jms-byte ${XML_MAP}`, `jms-byte ${xmlObject}`],
    ['jms-map-xml', `jms-map-xml ${XML_MAP}`, `jms-map-xml ${xmlObject}`],
    ['jms-object-json', `jms-object-json ${JSON_MAP}`, `jms-object-json ${jsonObject}`],
    ['jms-advisory-xml', `jms-advisory-xml ${XML_MAP}`, `jms-advisory-xml ${xmlObject}`],
    ['unknown', `jms-map-json ${JSON_MAP}`, 'unknown '],
  ] as const) {
    const destination = `/queue/as.${asked}`;
    await client.send(destination, 'text', { transformation: 'jms-byte' });
    await client.send(destination, Buffer.from('bytes'));
    await client.send(destination, `\ufeff${XML_MAP}`, { transformation: 'jms-map-xml' });
    await client.send(destination, xmlObject, { transformation: 'jms-object-xml' });
    await client.subscribe(destination, { transformation: asked });
    for (const expected of [`${asked} text`, 'undefined bytes', map, object]) {
      const frame = await client.next();
      assert.equal(shown(frame), expected);
      assert.equal(frame.lines.length, frame.headers.size, 'no header is written twice');
    }
  }
});

test('subscribers of one large map each get their own notation', async () => {
  const client = await StompClient.connect(stompPort);
  for (const id of ['jms-xml', 'jms-json']) await client.subscribe('/topic/large', { id, transformation: id });
  await client.send('/topic/large', JSON.stringify({ text: 'x'.repeat(300_000) }), { transformation });
  for (const { headers, body } of [await client.next(), await client.next()]) {
    assert.equal(body.toString('utf8', 0, 1), headers.get('subscription') === 'jms-xml' ? '<' : '{');
  }
});

test('a body that cannot be transformed is delivered as it was sent, with the cause', async () => {
  const client = await StompClient.connect(stompPort);
  await client.subscribe('/queue/kept');
  for (const [name, body, cause] of [
    ['jms-map-json', '{"a":', /cannot be read as jms-map-json/],
    ['jms-map-json', ' '.repeat(16 * 1024 * 1024 + 1), /over the limit/],
    ['jms-map-xml', '<map>', /not well-formed XML at 1:5/],
    ['jms-object-xml', '<com.example.Order/>', /needs its Java class/],
    ['jms-xml', XML_MAP, /only for subscriptions/],
    ['jms-map-xml', Buffer.from(XML_MAP), /^none$/],
    ['jms-byte', 'text', /^none$/],
    ['uppercase', 'text', /^none$/],
  ] as const) {
    await client.send('/queue/kept', body, { transformation: name });
    const frame = await client.next();
    assert.ok(shown(frame) === `${name} ${body.toString()}`, name);
    assert.match(frame.headers.get('transformation-error') ?? 'none', cause);
  }
});

test('an object that is no string goes to a subscriber that asked for it as its bytes, with the cause', async () => {
  const [producer, consumer] = await Promise.all([
    OpenWireClient.connect(openwirePort),
    StompClient.connect(stompPort),
  ]);
  await consumer.subscribe('/queue/objects', { transformation: 'jms-xml' });
  const serialized = Buffer.from('aced0005737200', 'hex');
  producer.write(
    producer.message(queue('objects'), deflateSync(serialized), { kind: 'ObjectMessage', compressed: true }),
  );
  const { headers, body } = await consumer.next();
  assert.deepEqual(body, serialized);
  assert.match(headers.get('transformation-error') ?? '', /Only a string/);
});

test('an advisory has its subject as XML', async () => {
  const client = await StompClient.connect(stompPort);
  await client.subscribe('/topic/ActiveMQ.Advisory.Consumer.Queue.watched', { transformation: 'jms-xml' });
  await client.subscribe('/queue/watched');
  const text = shown(await client.next());
  assert.match(text, /^jms-advisory-xml <ConsumerInfo>\n/);
  assert.ok(
    text.includes('\n  <destination class="ActiveMQQueue">\n    <string>watched</string>\n    <null/>\n'),
    text,
  );
});

test('an advisory has its subject as JSON', async () => {
  const client = await StompClient.connect(stompPort);
  await client.subscribe('/topic/ActiveMQ.Advisory.TempQueue', { transformation: 'jms-advisory-json' });
  await client.subscribe('/temp-queue/t');
  const { headers, body } = await client.next();
  assert.equal(headers.get('transformation'), 'jms-advisory-json');
  assert.equal(JSON.parse(body.toString()).DestinationInfo.destination['@class'], 'ActiveMQTempQueue');
});
