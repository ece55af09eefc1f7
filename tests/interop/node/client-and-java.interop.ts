import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Connection, Message, SendOptions } from '../../../client/index.js';
import { next, open } from '../../client/support.js';
import { startBrokerProcess } from '../../support/broker-process.js';
import { compileJava, outputOf, startActiveMq } from './support.js';

// The same as in EveryType.java.
const TEXT = 'nul \0 é 中 😀';
const BYTES = Buffer.from([0, 1, 255]);
/** The string "object", and the reset that ActiveMQ writes after it. */
const SERIALIZED = Buffer.from('aced00057400066f626a65637479', 'hex');
const TYPED = {
  boolean: true,
  byte: { type: 'byte', value: -128 },
  short: { type: 'short', value: -32_768 },
  int: { type: 'int', value: 2 ** 31 - 1 },
  long: { type: 'long', value: -(2n ** 63n) },
  float: { type: 'float', value: 1.5 },
  double: { type: 'double', value: 0.1 },
  char: { type: 'char', value: 'é' },
  string: 'größe 中',
  big: 'x'.repeat(70_000),
  null: null,
} as const;
const PROPERTIES = {
  ...TYPED,
  list: [{ type: 'int', value: 1 }, 'two'],
  map: new Map([['inner', { type: 'long', value: 2n } as const]]),
} as const;
const HEADERS = {
  type: 'type',
  correlationId: 'correlation',
  replyTo: 'topic://replies',
  groupId: 'group',
  priority: 7,
};

const IN_BODY = new Map<string, unknown>([...Object.entries(TYPED), ['bytes', BYTES]]);
const AS_READ = new Map([...IN_BODY].map(([name, value]) => [name, Object(value).value ?? value]));

const BODIES: { body: unknown; bodyType?: SendOptions['bodyType']; check: (message: Message) => void }[] = [
  { body: TEXT, check: (message) => assert.equal(message.text(), TEXT) },
  { body: BYTES, check: (message) => assert.deepEqual(message.bytes(), BYTES) },
  { body: IN_BODY, check: (message) => assert.deepEqual(message.map(), AS_READ) },
  {
    body: [...IN_BODY.values()],
    bodyType: 'stream',
    check: (message) => assert.deepEqual(message.stream(), [...AS_READ.values()]),
  },
  { body: SERIALIZED, bodyType: 'object', check: (message) => assert.deepEqual(message.bytes(), SERIALIZED) },
  { body: undefined, check: (message) => assert.equal(message.bodyType, 'empty') },
];

async function converse(connection: Connection, fromJava: string, toJava: string) {
  await using consumer = await connection.consume(fromJava);
  for (const { body, bodyType, check } of BODIES) {
    const message = await next(consumer);
    check(message);
    assert.deepEqual(message.typedProperties, PROPERTIES);
    for (const [name, value] of Object.entries(HEADERS)) assert.equal(Reflect.get(message, name), value, name);
    await message.ack();
    await connection.send(toJava, body, { ...HEADERS, bodyType, properties: PROPERTIES, timeToLive: 3_600_000 });
  }
  assert.equal((await connection.request(toJava, 'question')).text(), 'from Java');
  await (await next(consumer)).reply('from Node');
}

test('every kind of body and property crosses both ways with the Java client', async (t) => {
  const [java, activeMq, millrace] = await Promise.all([
    compileJava(t, 'EveryType'),
    startActiveMq(t),
    startBrokerProcess(t),
  ]);
  for (const [name, { openwirePort }] of Object.entries({ activeMq, millrace })) {
    for (const compresses of [false, true]) {
      await t.test(`through ${name}${compresses ? ', compressed' : ''}`, async (t) => {
        const url = `tcp://127.0.0.1:${openwirePort}?jms.useCompression=${compresses}`;
        const queues = [`from.java.${compresses}`, `to.java.${compresses}`] as const;
        const connection = await open(t, url);
        const [lines] = await Promise.all([outputOf(java.start([url, ...queues])), converse(connection, ...queues)]);
        assert.deepEqual(lines, ['ok']);
      });
    }
  }
});
