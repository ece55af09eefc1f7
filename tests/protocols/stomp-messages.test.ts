import assert from 'node:assert/strict';
import { test } from 'node:test';
import { deflateSync } from 'node:zlib';
import fc from 'fast-check';
import { ByteWriter } from '../../model/codec/byte-writer.js';
import { NO_HEADERS, type Envelope } from '../../model/message/envelope.js';
import { Message } from '../../model/message/message.js';
import { encodePrimitiveMap, type Primitive } from '../../model/message/primitives.js';
import { DestinationNames } from '../../protocols/stomp/destination-names.js';
import { STOMP_VERSIONS, type StompVersion } from '../../protocols/stomp/frame.js';
import { MAX_SHOWN_PROPERTY_BYTES, MessageFrameWriter } from '../../protocols/stomp/message-frame-writer.js';
import { textContent } from '../support/openwire-client.js';
import { ServerFrameReader } from '../support/stomp-client.js';

const SEEDED = { seed: 61_613, numRuns: 200 };
const MAX_INFLATED_BYTES = 1000;

const PLAIN: Envelope = {
  destination: 'queue://a',
  producerId: 'ID:p:1:1',
  sequence: 1,
  persistent: false,
  priority: 4,
  timestamp: 5,
  expiration: 0,
  brokerInTime: 5,
  properties: null,
  bodyType: 'utf8',
  compressed: false,
  body: Buffer.from('body'),
  headers: NO_HEADERS,
};

const newNames = () => new DestinationNames('ID:c', () => {});

/** What a client reads when one subscription is sent these messages. */
function framesOf(version: StompVersion, ...changes: Partial<Envelope>[]) {
  const format = { version, names: newNames(), maxInflatedBytes: MAX_INFLATED_BYTES, subscriptionId: 's' };
  const messages = new MessageFrameWriter({ ...format, ackPrefix: null, transformation: null });
  const out = new ByteWriter();
  for (const change of changes) messages.write(out, Message.of({ ...PLAIN, ...change }), 1, 0);
  return new ServerFrameReader(version).read(out.take());
}

function frameOf(version: StompVersion, change: Partial<Envelope>) {
  const [frame, ...others] = framesOf(version, change);
  assert.ok(frame && others.length === 0, 'a message makes one frame');
  return frame;
}

const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 5 });

for (const version of ['1.1', '1.2'] as const) {
  test(`STOMP ${version} carries any property but for its NULs`, () => {
    const text = textOf('n', 'c', '\\', ':', '\n', '\r', ' ', '😀', '\0');
    const property = fc.property(text, text, (name, value) => {
      const { lines } = frameOf(version, { properties: [name, value] });
      assert.deepEqual(lines.at(-1), [name.replaceAll('\0', '\ufffd'), value.replaceAll('\0', '\ufffd')]);
    });
    fc.assert(property, SEEDED);
  });
}

for (const version of STOMP_VERSIONS) {
  test(`no text in a message adds a header or a frame in STOMP ${version}`, () => {
    const text = textOf('\n', '\r\n', '\r', '\0', ':', '\\', 'redelivered:true', 'MESSAGE\n');
    const everywhere = (name: string, value: string): Partial<Envelope> => ({
      destination: `queue://${value}`,
      producerId: `${value}:1:1`,
      properties: [`p${name}`, value],
      headers: { ...NO_HEADERS, correlationId: value, type: value, userId: value, replyTo: `topic://${value}` },
    });
    const { length } = frameOf(version, everywhere('a', 'a')).lines;
    const property = fc.property(text, text, fc.option(text), (name, value, foreignId) => {
      const change = everywhere(name, value);
      const frame = frameOf(version, { ...change, headers: { ...NO_HEADERS, ...change.headers, foreignId } });
      assert.equal(frame.lines.length, length);
      assert.equal(frame.headers.has('redelivered'), false);
      assert.equal(frame.body.toString(), 'body');
    });
    fc.assert(property, SEEDED);
  });

  test(`no property passes for one of the broker's headers in STOMP ${version}, even to a client that trims`, () => {
    const names = ['content-length', 'ack', 'redelivered', 'persistent', 'browser', 'destination', 'JMSXUserID'];
    const padded = names.flatMap((name) => [name, ` ${name}`, `${name}\t`, `${name}\r`]);
    const { lines } = frameOf(version, { properties: padded.flatMap((name) => [name, '1']) });
    assert.deepEqual(lines, frameOf(version, {}).lines);
  });
}

test('a message has its own headers, whichever came before it', () => {
  const change = fc.record<Partial<Envelope>>(
    {
      destination: fc.constantFrom('queue://a', 'topic://a'),
      producerId: fc.constantFrom('ID:p:1:1', 'ID:q:1:1'),
      sequence: fc.constantFrom(0, 9, 10, 2 ** 31 - 1, 2 ** 31, -1, 2n ** 62n),
      persistent: fc.boolean(),
      priority: fc.constantFrom(0, 9),
      timestamp: fc.constantFrom(5, 6),
      expiration: fc.constantFrom(0, 7),
    },
    { requiredKeys: ['sequence'] },
  );
  const property = fc.property(change, change, (first, second) => {
    const frame = framesOf('1.2', first, second)[1];
    assert.deepEqual(frame, frameOf('1.2', second));
    assert.equal(frame.headers.get('message-id'), `${second.producerId ?? PLAIN.producerId}:${second.sequence}`);
  });
  fc.assert(property, SEEDED);
});

test('typed properties are shown as text', () => {
  const shown: [Primitive, string][] = [
    [{ type: 'boolean', value: true }, 'true'],
    [{ type: 'long', value: 2n ** 63n - 1n }, '9223372036854775807'],
    [{ type: 'float', value: Math.fround(0.1) }, '0.1'],
    [{ type: 'double', value: 3 }, '3.0'],
    [{ type: 'bytes', value: Buffer.from('hi') }, 'aGk='],
    [{ type: 'list', value: [{ type: 'map', value: new Map([['a', { type: 'int', value: 1 }]]) }] }, '[{a=1}]'],
  ];
  for (const [value, text] of shown) {
    const properties = encodePrimitiveMap(new Map([['p', value]]));
    assert.equal(frameOf('1.2', { properties }).headers.get('p'), text);
  }
});

test('properties over the limit are left out, with the reason', () => {
  const withValueOf = (length: number) => {
    const properties = encodePrimitiveMap(new Map([['p', { type: 'string', value: 'x'.repeat(length) }]]));
    return frameOf('1.2', { properties });
  };
  const longest = MAX_SHOWN_PROPERTY_BYTES - 12;
  assert.equal(withValueOf(longest).headers.get('p')?.length, longest);
  const { headers, body } = withValueOf(longest + 1);
  assert.deepEqual([headers.has('p'), body.toString()], [false, 'body']);
  assert.match(headers.get('transformation-error') ?? '', /properties are over the limit of 4194304 bytes/);
});

test('a body that cannot be converted goes out as it came, with the reason', () => {
  const tooLarge = deflateSync(textContent('x'.repeat(MAX_INFLATED_BYTES)));
  const cases: [Partial<Envelope>, RegExp][] = [
    [{ bodyType: 'text', body: Buffer.of(0, 0, 0, 9, 65) }, /declares 9 bytes/],
    [{ bodyType: 'text', compressed: true, body: Buffer.from('not zlib') }, /cannot be inflated/],
    [{ bodyType: 'text', compressed: true, body: tooLarge }, /cannot be inflated.* 1000 bytes/],
    [{ bodyType: 'bytes', compressed: true, body: Buffer.of(1) }, /too short/],
  ];
  for (const [change, reason] of cases) {
    const { headers, body } = frameOf('1.2', change);
    assert.match(headers.get('transformation-error') ?? '', reason);
    assert.deepEqual(body, change.body);
  }
});

test('destination names are read by their prefixes', () => {
  const names = newNames();
  assert.deepEqual(names.parse('A.B'), ['queue://A.B']);
  assert.deepEqual(names.parse('/topic/A, B,/queue/C,/topic/A'), ['topic://A', 'topic://B', 'queue://C']);
  assert.deepEqual(names.parse('/remote-temp-topic/ID:a,b:1'), ['temp-topic://ID:a,b:1']);
  assert.deepEqual(names.parse('/temp-queue/x'), ['temp-queue://ID:c:1']);
  assert.equal(names.format('temp-queue://ID:c:1'), '/temp-queue/x');
  assert.equal(names.format('temp-queue://ID:d:1'), '/remote-temp-queue/ID:d:1');
  assert.equal(names.parseReplyTo('somewhere'), null);
  for (const empty of ['', ' , ', '/queue/']) assert.throws(() => names.parse(empty), /has no name/);
  assert.throws(() => names.parse('a,'.repeat(1001)), /at most 1000 parts/);
});
