import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { MalformedError } from '../../model/errors.js';
import type { AdvisoryPayload } from '../../model/message/advisory-payload.js';
import { NO_HEADERS } from '../../model/message/envelope.js';
import { Message } from '../../model/message/message.js';
import { decodePrimitiveMap, encodePrimitiveMap, type Primitive } from '../../model/message/primitives.js';
import { writeAdvisory } from '../../protocols/stomp/transformation/advisory.js';
import { readMap } from '../../protocols/stomp/transformation/read-map.js';
import { writeMap } from '../../protocols/stomp/transformation/write-map.js';

const SEEDED = { seed: 61_614, numRuns: 300 };

const read = (json: string) => decodePrimitiveMap(readMap(json, 'json'));
const mapToJson = (body: Buffer | null) => writeMap(body, 'json');
const mapOf = (values: Record<string, Primitive>) => new Map(Object.entries(values));
const string = (value: string): Primitive => ({ type: 'string', value });
const int = (value: number): Primitive => ({ type: 'int', value });

/** The JSON is what XStream 1.4.20 and Jettison 1.5.3 make of the map, set up as ActiveMQ sets them up. */
const AS_ACTIVEMQ: [string, Record<string, Primitive>][] = [
  ['{"map":""}', {}],
  ['{"map":{"entry":{"string":["a","b"]}}}', { a: string('b') }],
  [
    '{"map":{"entry":[{"string":"a","int":1},{"string":"b","long":9223372036854775807},{"string":"c","float":1.5},' +
      '{"string":"e","boolean":true},{"string":"f","char":"x"},{"string":"g","byte":1},{"string":"h","short":2},' +
      '{"string":"i","byte-array":"AQI="},{"string":"j","null":""},{"string":"k","double":"NaN"},' +
      '{"string":"l","list":{"int":[1,2],"string":"a"}},{"string":"m","map":{"entry":{"string":"x","int":1}}},' +
      '{"string":"n","list":""}]}}',
    {
      a: int(1),
      b: { type: 'long', value: 2n ** 63n - 1n },
      c: { type: 'float', value: 1.5 },
      e: { type: 'boolean', value: true },
      f: { type: 'char', value: 'x' },
      g: { type: 'byte', value: 1 },
      h: { type: 'short', value: 2 },
      i: { type: 'bytes', value: Buffer.of(1, 2) },
      j: { type: 'null', value: null },
      k: { type: 'double', value: NaN },
      l: { type: 'list', value: [int(1), int(2), string('a')] },
      m: { type: 'map', value: mapOf({ x: int(1) }) },
      n: { type: 'list', value: [] },
    },
  ],
];

test('maps are read and written as ActiveMQ does', () => {
  for (const [json, values] of AS_ACTIVEMQ) {
    assert.deepEqual(read(json), mapOf(values));
    assert.equal(mapToJson(encodePrimitiveMap(mapOf(values))), json);
  }
  assert.equal(mapToJson(null), '{"map":""}');
});

test("the variants of ActiveMQ's form are read too", () => {
  const json = '{"map": [{"entry": [{"string": ["b", 1.50]}, {"string": [7, true]}, {"int": "3", "string": "c"}]}]}';
  assert.deepEqual(read(json), mapOf({ b: string('1.50'), 7: string('true'), c: int(3) }));
});

test('a plain object is read with the narrowest usual types', () => {
  const json = '{"s":"1, \\"2\\" \\\\","i":-7,"l":9007199254740993,"d":1.0,"n":null,"map":{"x":[true]},"__proto__":1}';
  const expected = mapOf({
    s: string('1, "2" \\'),
    i: int(-7),
    l: { type: 'long', value: 9007199254740993n },
    d: { type: 'double', value: 1 },
    n: { type: 'null', value: null },
    map: { type: 'map', value: mapOf({ x: { type: 'list', value: [{ type: 'boolean', value: true }] } }) },
  });
  assert.deepEqual(read(json), expected.set('__proto__', int(1)));
  assert.deepEqual(read('{"map":"of Norway"}'), mapOf({ map: string('of Norway') }));
});

test('any map of simple values comes back from JSON as it was', () => {
  const text = fc.string({ unit: 'binary' });
  const value = fc.oneof(
    text.map(string),
    fc.integer().map(int),
    fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map((long): Primitive => ({ type: 'long', value: long })),
    fc.double().map((double): Primitive => ({ type: 'double', value: double + 0 })),
    fc.float().map((float): Primitive => ({ type: 'float', value: float + 0 })),
  );
  const maps = fc.array(fc.tuple(text, value)).map((entries) => new Map(entries));
  fc.assert(
    fc.property(maps, (map) => assert.deepEqual(read(mapToJson(encodePrimitiveMap(map))), map)),
    SEEDED,
  );
});

test('what is not a map is refused with its cause', () => {
  const entry = (content: string) => `{"map":{"entry":${content}}}`;
  const refused: [string, RegExp][] = [
    ['', /JSON/],
    ['{"a":01}', /position 6/],
    ['[1]', /not a JSON object/],
    [entry('{"string":"a"}'), /not a name and one value/],
    [entry('{"string":"a","byte":256}'), /"256" is not a value of the type "byte"/],
    [entry('{"string":"a","java.io.File":"x"}'), /type "java.io.File"/],
    [`{"${'k'.repeat(70_000)}":1}`, /longer than 65535 bytes/],
    [`{"a":${'['.repeat(70)}${']'.repeat(70)}}`, /more than 64 deep/],
    ['['.repeat(1_000_000), /nested more than/],
    [`{"a":[${'0,'.repeat(250_000)}0]}`, /more than 250000 values/],
  ];
  for (const [json, message] of refused) assert.throws(() => read(json), { constructor: MalformedError, message });
});

test('no JSON makes the reader fail in any other way', () => {
  const key = fc.constantFrom('map', 'entry', 'string', 'int', 'list', 'null', 'byte-array');
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 5 },
      fc.jsonValue({ maxDepth: 0 }),
      fc.array(tie('json')),
      fc.dictionary(key, tie('json')),
    ),
  }));
  const attempt = (entry: unknown) => {
    try {
      assert.ok(read(JSON.stringify({ map: { entry } })) instanceof Map);
    } catch (error) {
      if (!(error instanceof MalformedError)) throw error;
    }
  };
  fc.assert(fc.property(json, attempt), SEEDED);
});

test("an advisory's subject has the names that ActiveMQ gives it", () => {
  const jsonOf = (subject: AdvisoryPayload) => JSON.parse(writeAdvisory(subject, 'json', ({ body }) => String(body)));
  const common = { commandId: 0, responseRequired: false };
  assert.deepEqual(
    jsonOf({ about: 'destination', change: 'added', destination: 'temp-queue://ID:c:1', connectionId: 'ID:c' }),
    {
      DestinationInfo: {
        ...common,
        connectionId: { value: 'ID:c' },
        destination: { '@class': 'ActiveMQTempQueue', string: 'ID:c:1', null: '' },
        operationType: 0,
        timeout: 0,
      },
    },
  );
  assert.deepEqual(jsonOf({ about: 'removal', of: 'consumer', id: 'ID:c:1:2' }).RemoveInfo.objectId, {
    '@class': 'ConsumerId',
    connectionId: 'ID:c',
    sessionId: 1,
    value: 2,
  });
  const { ConnectionInfo: info } = jsonOf({
    about: 'connection',
    id: 'ID:c',
    clientId: 'c',
    userName: 'ann',
    peer: 'h:1',
  });
  assert.deepEqual([info.clientId, info.userName, info.clientIp, 'password' in info], ['c', 'ann', 'tcp://h:1', false]);

  const { packed } = Message.of({
    destination: 'queue://q',
    producerId: 'ID:c:1:2',
    sequence: 2n ** 60n,
    persistent: true,
    priority: 4,
    timestamp: 5,
    expiration: 0,
    brokerInTime: 5,
    properties: null,
    bodyType: 'utf8',
    compressed: false,
    body: Buffer.from('hello'),
    headers: NO_HEADERS,
  });
  const { ActiveMQTextMessage: message } = jsonOf({ about: 'message', packed });
  assert.deepEqual(
    [message.text, message.destination.string, message.messageId.producerSequenceId],
    ['hello', 'q', String(2n ** 60n)],
  );
});
