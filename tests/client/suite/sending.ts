import assert from 'node:assert/strict';
import { connect as connectBare, type MillraceError } from '../../../client/index.js';
import { bodies, CallRecorder, drain, next, numbers, open, queue, sendAll, take, topic } from '../support.js';
import type { Cases } from './suite.js';

const AWKWARD_TEXT = 'nul \0 é 中 😀 \ud800';
const KILOBYTE = 'x'.repeat(1024);
const OVER_THE_LIMIT = 'x'.repeat(20_000);

export const sending: Cases = {
  async 'each kind of body arrives as it was sent, compressed or not'({ connection }) {
    const destination = queue();
    const consumer = await connection.consume(destination);
    const map = new Map<string, unknown>([
      ['n', 1],
      ['nested', new Map([['list', [1.5, 'two', null]]])],
    ]);
    for (const compress of [false, true]) {
      const echo = async (body: unknown, bodyType?: 'map' | 'stream' | 'object') => {
        await connection.send(destination, body, { compress, bodyType });
        return next(consumer);
      };
      for (const text of ['', 'plain', AWKWARD_TEXT, 'long'.repeat(100_000)]) {
        assert.equal((await echo(text)).text(), text);
      }
      assert.deepEqual((await echo(new Uint8Array([0, 255]))).bytes(), Buffer.from([0, 255]));
      assert.deepEqual((await echo(new Uint8Array())).bytes(), Buffer.alloc(0));
      assert.deepEqual((await echo(new Uint8Array([1, 2, 3]).buffer)).bytes(), Buffer.from([1, 2, 3]));
      for (const value of [{ id: 7 }, [1], 0, false, null]) assert.deepEqual((await echo(value)).json(), value);
      assert.deepEqual((await echo(map)).map(), map);
      assert.deepEqual((await echo({ a: true }, 'map')).map(), new Map([['a', true]]));
      assert.deepEqual((await echo([1, 'a', 2n ** 60n], 'stream')).stream(), [1, 'a', 2n ** 60n]);
      assert.equal((await echo(Buffer.from([0xac, 0xed]), 'object')).bodyType, 'object');
      assert.equal((await echo(undefined)).bodyType, 'empty');
    }
  },

  async 'headers and properties arrive, and selectors see their types'({ connection }) {
    const destination = queue();
    const properties = { s: 'north', i: 7, l: 2 ** 40, big: 2n ** 62n, d: 0.5, b: true, ['__proto__']: 'own' };
    const headers = { priority: 6, correlationId: 'c', type: 't', groupId: 'g', groupSequence: 2, replyTo: topic() };
    await connection.send(destination, 'other', { properties: { i: '7' } });
    const id = await connection.send(destination, 'wanted', { ...headers, properties, timeToLive: 3_600_000 });

    const message = await next(await connection.consume(destination, { selector: 'i = 7 AND d < 1 AND b' }));
    assert.deepEqual(message.properties, properties);
    const expected = { ...headers, id, destination, persistent: true, deliveryCount: 1, firstInGroup: true };
    for (const [name, value] of Object.entries(expected)) assert.equal(Reflect.get(message, name), value, name);
    assert.equal(message.expiration, message.timestamp + 3_600_000);
  },

  async 'every wire format is spoken'({ connect }) {
    const formats = [
      'tightEncodingEnabled=false',
      'cacheEnabled=false',
      'version=9',
      'stackTraceEnabled=true',
      'cacheSize=256',
      'sizePrefixDisabled=true',
    ];
    for (const format of formats) {
      const connection = await connect({}, `?wireFormat.${format}`);
      const destination = queue();
      await sendAll(connection, destination, numbers(3));
      assert.deepEqual(bodies(await drain(connection, destination)), numbers(3), format);
      await assert.rejects(connection.consume(destination, { selector: '= =' }), { code: 'selector-invalid' });
    }
  },

  async 'a composite destination gives each part a copy'({ connection }) {
    const [first, second] = [queue(), topic()];
    const subscriber = await connection.consume(second);
    await connection.send(`${first}, ${second}`, 1);
    assert.deepEqual(bodies([...(await drain(connection, first)), await next(subscriber)]), [1, 1]);
  },

  async 'asynchronous sends keep their order, and close() waits for them'({ connection, connect }) {
    for (const producerWindowSize of [0, 10_000]) {
      const destination = queue();
      const sender = await connect({ useAsyncSend: true, producerWindowSize });
      const reused = Buffer.alloc(1);
      for (const number of numbers(200)) await sender.send(destination, reused.fill(number));
      await sender.close();
      const received = await drain(connection, destination);
      assert.deepEqual(
        received.map((message) => message.bytes()[0]),
        numbers(200),
      );
    }
  },

  async 'which sends wait for the broker'({ t, startRelay }) {
    const cases = [
      ['', true, true],
      ['', false, false],
      ['?jms.useAsyncSend=true', true, false],
      ['?jms.alwaysSyncSend=true', false, true],
    ] as const;
    for (const [query, persistent, waits] of cases) {
      const relay = await startRelay();
      const connection = await open(t, relay.url + query);
      relay.loses.answers = true;
      const sent = connection.send(queue(), 'x', { persistent, signal: AbortSignal.timeout(50) });
      if (waits) await assert.rejects(sent, { name: 'TimeoutError' });
      else await sent;
      relay.cut();
    }
  },

  async 'a window holds a producer back, but only for the full destination'({ connection, connect }) {
    const full = queue('BLOCKS');
    const sender = await connect({ useAsyncSend: true });
    let sent = 0;
    const producing = (async () => {
      for (; sent < 100; sent++) await sender.send(`${full}?producer.windowSize=4096`, KILOBYTE, { type: `${sent}` });
    })();
    const free = queue();
    await sendAll(sender, free, numbers(50));
    await take(await sender.consume(free), 50);
    assert.ok(sent < 20, `${sent} were sent`);

    const received = await take(await connection.consume(full), 100);
    await producing;
    assert.deepEqual(
      received.map(({ type }) => Number(type)),
      numbers(100),
    );
  },

  async 'a send to a full queue can time out or be aborted, and does not hold up close()'({ connect }) {
    const full = queue('BLOCKS');
    const sender = await connect({ closeTimeout: 0 });
    await sender.send(full, OVER_THE_LIMIT);
    await assert.rejects(sender.send(full, 'x', { timeout: 50 }), { name: 'TimeoutError', code: 'timeout' });
    const controller = new AbortController();
    const sent = sender.send(full, 'x', { signal: controller.signal });
    controller.abort(new Error('enough'));
    await assert.rejects(sent, /enough/);
    await sender.close();
    await assert.rejects((await connect({ sendTimeout: 50 })).send(full, 'x'), { code: 'timeout' });
  },

  async 'a refused send rejects; an asynchronous one reaches onError and flush()'({ connection, connect }) {
    const full = queue('REFUSES');
    await connection.send(full, OVER_THE_LIMIT);
    await assert.rejects(connection.send(full, 'x'), { name: 'BrokerError', code: 'limit-reached' });
    for (const producerWindowSize of [0, 100]) {
      const errors = new CallRecorder<MillraceError>();
      const sender = await connect({ useAsyncSend: true, producerWindowSize, onError: errors.add });
      await sender.send(full, 'x');
      await sender.send(full, 'x');
      assert.equal((await errors.waitForCount(2))[1]?.code, 'limit-reached');
      await assert.rejects(sender.flush(), { code: 'limit-reached' });
      await sender.flush();
    }
  },

  async 'close() rejects for a failed send that nobody has heard of'({ t, connection, url }) {
    const warn = t.mock.method(process, 'emitWarning', () => {});
    const full = queue('REFUSES');
    await connection.send(full, OVER_THE_LIMIT);
    const sender = await connectBare(url, { useAsyncSend: true, producerWindowSize: 100_000 });
    await sendAll(sender, full, numbers(5));
    await assert.rejects(sender.close(), { code: 'limit-reached' });
    await sender.close();
    assert.equal(warn.mock.callCount(), 1);
  },

  async 'a message over the frame limit is refused, and the connection carries on'({ connect }) {
    const connection = await connect({}, '?wireFormat.maxFrameSize=10000');
    const destination = queue();
    for (const options of [{}, { persistent: false }]) {
      await assert.rejects(connection.send(destination, 'x'.repeat(9990), options), { code: 'message-too-large' });
    }
    await connection.send(destination, 'x'.repeat(9000));
    assert.equal((await drain(connection, destination)).length, 1);
  },

  async 'a scheduled message waits for its time, and repeats'({ connection }) {
    const destination = queue();
    const consumer = await connection.consume(destination);
    const start = Date.now();
    await connection.send(destination, 1, { delay: 500, period: 100, repeat: 1 });
    await next(consumer);
    assert.ok(Date.now() - start >= 500);
    assert.equal((await next(consumer)).json(), 1);
  },

  async 'a client id belongs to one connection at a time'({ connect }) {
    const clientId = queue();
    const first = await connect({ clientId });
    await assert.rejects(connect({ clientId }), { code: 'client-id-in-use' });
    await first.close();
    assert.equal((await connect({}, `?jms.clientID=${clientId}`)).clientId, clientId);
    await assert.rejects(first.send(queue(), 'x'), { name: 'UsageError', code: 'closed' });
  },
};
