import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { deflateSync } from 'node:zlib';
import { decodePrimitiveMap, encodePrimitiveMap } from '../../model/primitives.js';
import { OpenWireClient, queue } from '../support/openwire-client.js';
import { StompClient } from '../support/stomp-client.js';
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

test('other transformations and bad JSON are refused, and the connection carries on', async () => {
  const client = await StompClient.connect(stompPort);
  for (const other of ['jms-map-xml', 'jms-object-json', 'jms-advisory-json']) {
    const named = new RegExp(`The transformation "${other}" is not supported`);
    await assert.rejects(client.send('/queue/refused', JSON_MAP, { transformation: other }), named);
    await assert.rejects(client.subscribe('/queue/refused', { transformation: other }), named);
  }
  await assert.rejects(client.send('/queue/refused', '{"a":', { transformation }), /cannot be read as jms-map-json/);
  assert.deepEqual(await client.drain('/queue/refused'), []);
});

test('an advisory has its subject as JSON', async () => {
  const client = await StompClient.connect(stompPort);
  await client.subscribe('/topic/ActiveMQ.Advisory.TempQueue', { transformation: 'jms-advisory-json' });
  await client.subscribe('/temp-queue/t');
  const { headers, body } = await client.next();
  assert.equal(headers.get('transformation'), 'jms-advisory-json');
  assert.equal(JSON.parse(body.toString()).DestinationInfo.destination['@class'], 'ActiveMQTempQueue');
});
