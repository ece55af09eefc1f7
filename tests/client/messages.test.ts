import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { inspect } from 'node:util';
import { deflateSync } from 'node:zlib';
import { startTestBroker } from '../../broker/testing/index.js';
import { connect, type SendOptions } from '../../client/index.js';
import { MessageView } from '../../client/messages/message-view.js';
import { make } from '../protocols/openwire-codec-support.js';
import { next } from './support.js';

async function start(t: TestContext) {
  const broker = await startTestBroker();
  const connection = await connect(broker.url);
  t.after(() => connection.close().then(() => broker.stop()));
  const consumer = await connection.consume('echo');
  const echo = (body: unknown, options?: SendOptions) =>
    connection.send('echo', body, options).then(() => next(consumer));
  return { connection, echo };
}

test('a number gets the narrowest type that holds it, and types survive being sent on', async (t) => {
  const { echo } = await start(t);
  const exact = { short: { type: 'short', value: -2 }, char: { type: 'char', value: 'é' } } as const;
  const first = await echo('', { properties: { ...exact, int: 1, long: 2 ** 31, zero: -0, big: 1n, none: undefined } });
  const expected = {
    ...exact,
    int: { type: 'int', value: 1 },
    long: { type: 'long', value: 2n ** 31n },
    zero: { type: 'double', value: -0 },
    big: { type: 'long', value: 1n },
  };
  assert.deepEqual(first.typedProperties, expected);
  assert.deepEqual((await echo('', { properties: first.typedProperties })).typedProperties, expected);
});

test("a group may be set through Java's properties", async (t) => {
  const { echo } = await start(t);
  const { groupId, groupSequence, properties } = await echo('', { properties: { JMSXGroupID: 'g', JMSXGroupSeq: 2 } });
  assert.deepEqual([groupId, groupSequence, properties], ['g', 2, {}]);
});

test('what cannot be sent is refused, and the connection carries on', async (t) => {
  const { echo } = await start(t);
  const circle: unknown[] = [];
  circle.push(circle);
  for (const body of [circle, 1n, () => {}, new Map([[1, 1]]), new Map([['circle', circle]])]) {
    await assert.rejects(echo(body), { name: 'MessageError', code: 'message-invalid' });
  }
  for (const value of [new Date(), {}, { type: 'byte', value: 128 }, { type: 'char', value: 'ab' }, 2n ** 63n]) {
    await assert.rejects(echo('', { properties: { odd: value as never } }), /"odd"/);
  }
  await assert.rejects(echo('', { properties: { ['x'.repeat(70_000)]: 1 } }), { code: 'message-invalid' });
  await assert.rejects(echo('text', { bodyType: 'stream' }), { code: 'message-invalid' });
  for (const options of [{ priority: 10 }, { timeToLive: 0.5 }, { correlationId: 'é'.repeat(20_000) }, { ttl: 1 }, 5]) {
    await assert.rejects(echo('', options as never), { code: 'option-invalid' });
  }
  assert.equal((await echo('still here')).text(), 'still here');
});

test('a body is read as what it is, or says why not', async (t) => {
  const { echo } = await start(t);
  assert.deepEqual((await echo(Buffer.from('\uFEFF{"é":1}\r\n'))).json(), { é: 1 });
  const message = await echo('é', { properties: { shown: true } });
  assert.deepEqual(message.bytes(), Buffer.from('é'));
  assert.throws(() => message.json(), { code: 'message-invalid', message: /is not JSON/ });
  assert.throws(() => message.map(), /of the type text, not a map/);
  await assert.rejects(message.reply(1), /has no replyTo/);
  assert.match(inspect(message), /queue:\/\/echo.*shown: true/s);
});

test('a damaged or endless body is an error of that message alone', () => {
  const bomb = deflateSync(Buffer.alloc(257 * 1024 * 1024), { level: 1 });
  const damaged = [
    make('TextMessage', { content: Buffer.from([0, 0, 0, 9, 65]) }),
    make('TextMessage', { content: Buffer.from([0]) }),
    make('TextMessage', { content: Buffer.from('no zlib'), compressed: true }),
    make('TextMessage', { content: bomb, compressed: true }),
  ];
  for (const wire of damaged) assert.throws(() => new MessageView(wire).text(), { code: 'message-invalid' });
});
