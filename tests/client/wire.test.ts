// The commands that each option makes the client write, and when. A proxy in front of a test broker records them.
import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { test, type TestContext } from 'node:test';
import { startTestBroker } from '../../broker/testing/index.js';
import { findBroker, registerBroker } from '../../client/in-process.js';
import { connect, type ConnectOptions, type ConsumeOptions } from '../../client/index.js';
import { parseUrl } from '../../client/options/url.js';
import type { Command } from '../../protocols/openwire/codec/commands.js';
import { FrameDecoder } from '../../protocols/openwire/codec/frame-decoder.js';
import { numbers, sendAll, take } from './support.js';

/** An encoding that a decoder can follow without seeing the broker's offer. */
const PLAIN = 'wireFormat.tightEncodingEnabled=false&wireFormat.cacheEnabled=false';

async function start(t: TestContext, query = '', options: ConnectOptions = {}) {
  const broker = await startTestBroker();
  const url = `vm://tap?${PLAIN}&${query}`;
  const commands: Command[] = [];
  const tap = () => {
    const stream = findBroker(broker.name)?.connect() ?? assert.fail();
    const write = stream.write.bind(stream);
    const decoder = new FrameDecoder(Infinity);
    t.mock.method(stream, 'write', (chunk: Buffer) => {
      decoder.push(chunk);
      for (let command = decoder.next(); command; command = decoder.next()) {
        if (command.kind === 'WireFormatInfo') decoder.configure(parseUrl(url).addresses[0]?.offer ?? assert.fail());
        commands.push(command);
      }
      return write(chunk);
    });
    return stream;
  };
  t.after(registerBroker('tap', { connect: tap, clock: findBroker(broker.name)?.clock ?? assert.fail() }));
  const connection = await connect(url, options);
  t.after(() => connection.close().then(() => broker.stop()));
  const written = <Kind extends Command['kind']>(kind: Kind) =>
    commands.filter((command): command is Extract<Command, { kind: Kind }> => command.kind === kind);
  return { broker, connection, written };
}

test('each kind of consumer has its own prefetch', async (t) => {
  const prefetchPolicy = { queuePrefetch: 11, topicPrefetch: 12, durableTopicPrefetch: 13, queueBrowserPrefetch: 14 };
  const cases = [
    [{}, [1000, 32_767, 100, 500]],
    [prefetchPolicy, [11, 12, 13, 14]],
  ] as const;
  for (const [prefetchPolicy, expected] of cases) {
    await t.test(expected.join(), async (t) => {
      const { connection, written } = await start(t, '', { prefetchPolicy, clientId: 'me' });
      await connection.consume('queue://a');
      await connection.consume('topic://a');
      await connection.consume('topic://a', { durable: 'd' });
      for await (const _ of connection.browse('queue://a')) assert.fail();
      assert.deepEqual(
        written('ConsumerInfo').map(({ prefetchSize }) => prefetchSize),
        expected,
      );
    });
  }
});

test("the destination's options win over the connection's, and the call's over both", async (t) => {
  const { connection, written } = await start(
    t,
    'jms.dispatchAsync=false&jms.exclusiveConsumer=true&jms.useRetroactiveConsumer=true' +
      '&jms.prefetchPolicy.maximumPendingMessageLimit=1',
  );
  const check = async (destination: string, options: ConsumeOptions, expected: ConsumeOptions) => {
    await connection.consume(destination, options);
    const info = written('ConsumerInfo').at(-1) ?? assert.fail();
    for (const [name, value] of Object.entries(expected)) assert.equal(Reflect.get(info, name), value, name);
  };
  const ofUrl = { dispatchAsync: false, exclusive: true, retroactive: true, maximumPendingMessageLimit: 1 };
  await check('a', {}, ofUrl);

  const ofDestination = {
    dispatchAsync: true,
    exclusive: false,
    retroactive: false,
    maximumPendingMessageLimit: 2,
    priority: 3,
    noLocal: true,
    selector: 'a = 1',
  };
  const query = Object.entries(ofDestination).map(([name, value]) => `consumer.${name}=${encodeURIComponent(value)}`);
  await check(`a?${query.join('&')}`, {}, ofDestination);

  const ofCall = { ...ofUrl, maximumPendingMessageLimit: 4, priority: 5, noLocal: false, selector: 'b = 2' };
  await check(`a?${query.join('&')}`, ofCall, ofCall);
});

test('the window is refilled when half of it is in hand', async (t) => {
  const { broker, connection, written } = await start(t);
  await sendAll(connection, 'jobs', numbers(30));
  const consumer = await connection.consume('jobs', { prefetchSize: 10 });
  await broker.settle();
  const refillsAfter = async (count: number) => {
    await take(consumer, count, { ack: false });
    await broker.settle();
    return written('MessageAck').map(({ messageCount }) => messageCount);
  };
  assert.deepEqual(await refillsAfter(5), []);
  assert.deepEqual(await refillsAfter(1), [5]);
  assert.deepEqual(await refillsAfter(5), [5, 5]);
});

test('useCompression shrinks what is sent, unless a send says otherwise', async (t) => {
  const { connection, written } = await start(t, 'jms.useCompression=true');
  await connection.send('a', 'x'.repeat(1000));
  await connection.send('a', 'x'.repeat(1000), { compress: false });
  assert.deepEqual(
    written('TextMessage').map(({ content }) => (content?.length ?? 0) < 100),
    [true, false],
  );
});

test("failover backs off as Java's does", async () => {
  await using broker = await startTestBroker();
  const waitsWith = async (query: string) => {
    const times: number[] = [];
    const hangUp = () => {
      times.push(broker.clock.now());
      return new PassThrough().destroy();
    };
    const unregister = registerBroker('away', {
      connect: hangUp,
      clock: findBroker(broker.name)?.clock ?? assert.fail(),
    });
    const failed = assert.rejects(connect(`failover:(vm://away)?maxReconnectAttempts=5&${query}`), {
      code: 'connection-failed',
    });
    await broker.clock.advance(600_000);
    await failed.finally(unregister);
    return times.slice(1).map((time, index) => time - (times[index] ?? 0));
  };
  assert.deepEqual(await waitsWith(''), [10, 20, 40, 80]);
  assert.deepEqual(
    await waitsWith('initialReconnectDelay=100&backOffMultiplier=3&maxReconnectDelay=1000'),
    [100, 300, 900, 1000],
  );
  assert.deepEqual(await waitsWith('initialReconnectDelay=50&useExponentialBackOff=false'), [50, 50, 50, 50]);
});

test('priorityURIs are tried first, and the others at random unless that is turned off', async (t) => {
  const tried: string[] = [];
  for (const name of ['a', 'b', 'c']) {
    t.after(registerBroker(name, { connect: () => (tried.push(name), new PassThrough().destroy()) }));
  }
  const ordersWith = async (query: string) => {
    const orders = new Set<string>();
    for (const _ of numbers(40)) {
      await assert.rejects(connect(`failover:(vm://a,vm://b,vm://c)?maxReconnectAttempts=1&${query}`));
      orders.add(tried.splice(0).join(''));
    }
    return [...orders].sort();
  };
  assert.deepEqual(await ordersWith('randomize=false'), ['abc']);
  assert.deepEqual(await ordersWith('priorityBackup=true&priorityURIs=vm://c'), ['cab', 'cba']);
});

test("the transport's options are in the offer", () => {
  const offerOf = (query: string) => parseUrl(`tcp://a:1?${query}`).addresses[0]?.offer;
  assert.deepEqual(
    ['', 'useInactivityMonitor=false'].map((query) => offerOf(query)?.maxInactivityDuration),
    [30_000, 0],
  );
  assert.deepEqual(
    ['', 'tcpNoDelay=false', 'wireFormat.tcpNoDelayEnabled=false'].map((query) => offerOf(query)?.tcpNoDelay),
    [true, false, false],
  );
});
