import assert from 'node:assert/strict';
import { test } from 'node:test';
import { endpointOf, loadOf } from '../../cli/bench/options.js';
import { millrace, onTerminal, USERS } from '../cli/support.js';
import { open } from '../client/support.js';
import { MILLRACE, startBrokerProcess, WatchedProcess } from '../support/broker-process.js';
import { certificateFile, sslContext } from '../support/certificates.js';
import { runBenchSuite, runLoad } from './suite.js';

test('millrace bench against Millrace', async (t) => {
  const broker = await startBrokerProcess(t, { workers: 2 });
  const url = `tcp://127.0.0.1:${broker.openwirePort}`;
  await runBenchSuite(t, broker);

  await t.test('a rate and a duration set the count, and the warm-up is not timed', async () => {
    const { ok, sent, received, seconds } = await runLoad(
      { protocol: 'openwire', url },
      { rate: 100, producers: 3, warmUp: 95, duration: 200 },
    );
    assert.deepEqual([ok, sent.total, received.latencyMicroseconds?.count, seconds], [true, 30, 20, 0.2]);
  });

  await t.test('it prints a table', async (t) => {
    const { code, stdout } = await millrace(t, [
      'bench',
      '--url',
      url,
      '--size',
      '1 KB',
      '--warm-up',
      '0',
      '--duration',
      '100ms',
    ]);
    assert.equal(code, 0);
    assert.match(stdout, /^1 producer and 1 consumer on queue:\/\/millrace.bench.0: 1,024 bytes, non-persistent/);
    assert.match(stdout, /^Milliseconds until +p50 .* max\nreceived +\d/m);
    assert.match(stdout, /Nothing was lost/);
  });

  await t.test('it adds up its threads, as JSON', async (t) => {
    const args = [
      '--url',
      `stomp://127.0.0.1:${broker.stompPort}`,
      '--destinations',
      '3',
      '--threads',
      '2',
      '-n',
      '50',
    ];
    const { code, stdout } = await millrace(t, ['bench', ...args, '--json']);
    const { ok, received } = JSON.parse(stdout);
    assert.deepEqual([code, ok, received.total, received.latencyMicroseconds.count], [0, true, 150, 150]);
  });

  await t.test(
    'it shows progress, and Ctrl-C ends it with a report',
    { skip: process.platform !== 'linux' },
    async (t) => {
      const run = onTerminal(t, ['bench', '--url', url, '--rate', '20', '--warm-up', '0', '--duration', '1m']);
      await run.waitForLine('Measuring');
      run.child.stdin.write('\x03');
      assert.equal((await run.exited).code, 130);
      assert.match(run.stdout, /sent \(\d+\/s\)[^]*Nothing was lost/);
    },
  );

  await t.test('a broker that dies is an error', async (t) => {
    const args = ['bench', '--url', url, '--destination', 'topic://dies', '--rate', '20', '--duration', '1m'];
    const watcher = await (await open(t, url)).consume('topic://dies.0');
    const run = new WatchedProcess(t, [...MILLRACE, ...args]);
    await watcher.receive();
    await broker.stop('SIGKILL');
    assert.equal((await run.exited).code, 1);
    assert.match(run.stderr, /^error: The connection to .* was lost/m);
  });
});

test('it logs in, and says why it is refused', async (t) => {
  const uris = ['tcp://127.0.0.1:0?wireFormat.maxFrameSize=100000', 'stomp://127.0.0.1:0'];
  const broker = await startBrokerProcess(t, { workers: 1, uris, elements: USERS });
  const openwire = { protocol: 'openwire', url: `tcp://127.0.0.1:${broker.openwirePort}` } as const;
  const stomp = { protocol: 'stomp', url: `tcp://127.0.0.1:${broker.stompPort}` } as const;
  const login = { username: 'root', password: 'pässword' };
  for (const endpoint of [openwire, stomp]) {
    assert.ok((await runLoad({ ...endpoint, ...login }, { messages: 1 })).ok);
    await assert.rejects(runLoad({ ...endpoint, ...login, password: 'wrong' }, { messages: 1 }), /The broker refused/);
  }
  await assert.rejects(runLoad({ ...openwire, ...login }, { size: 200_000 }), /over the maxFrameSize/);
  await assert.rejects(runLoad({ ...openwire, protocol: 'stomp' }, {}), /does not speak STOMP/);
});

test('it speaks TLS, and takes its password from the environment', async (t) => {
  const uris = ['stomp+ssl://127.0.0.1:0'];
  const broker = await startBrokerProcess(t, { workers: 1, uris, elements: USERS + sslContext() });
  const args = ['bench', '--url', `stomp+ssl://127.0.0.1:${broker.stompPort}`, '--user', 'app', '-n', '5'];
  const env = { NODE_EXTRA_CA_CERTS: certificateFile('root.crt'), MILLRACE_PASSWORD: 'secret' };
  const { code, stderr } = await millrace(t, args, env);
  assert.equal(code, 0, stderr);
});

test('options that cannot work are refused', () => {
  const options = {
    url: 'tcp://a:1',
    threads: 1,
    destination: 'queue://a',
    destinations: 1,
    producers: 1,
    consumers: 1,
    size: 16,
  } as const;
  assert.throws(() => endpointOf({ ...options, url: 'failover:(tcp://a:1)' }), /must begin with tcp/);
  assert.throws(() => endpointOf({ ...options, url: 'tcp://a:1?jms.useAsyncSend=true' }), /no effect/);
  assert.throws(() => endpointOf({ ...options, ack: 'none' }), /Only STOMP/);
  assert.equal(endpointOf({ ...options, url: 'STOMP+SSL://a:1' }).url, 'ssl://a:1');
  assert.throws(() => loadOf({ ...options, destination: 'queue://a.>' }), /one queue or topic/);
  assert.throws(() => loadOf({ ...options, destination: 'topic://a', consumers: 0 }), /needs at least one/);
  assert.throws(() => loadOf({ ...options, transaction: 11, prefetch: 10 }), /must fit/);
  assert.throws(() => loadOf({ ...options, destinations: 101, producers: 100 }), /connections/);
  assert.throws(() => loadOf({ ...options, size: 2 ** 20, window: 5000 }), /4 GiB/);
  assert.throws(() => loadOf({ ...options, rate: 1, messages: 100_000 }), /8 hours/);
});
