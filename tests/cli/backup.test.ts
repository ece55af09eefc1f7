import assert from 'node:assert/strict';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../client/index.js';
import { BrokerProcess, MILLRACE, temporaryFolder, WatchedProcess } from '../support/broker-process.js';
import { browse, fill } from './import-support.js';
import { millrace, serveFakeAdmin, startBrokerWithAdmin } from './support.js';

test('a broker starts from a copy that was taken under load, with whole transactions only', async (t) => {
  const { broker, url, at } = await startBrokerWithAdmin(t);
  await using client = await connect(url);
  const TOKENS = 200;
  const bodyOf = (n: number) => String(n).padEnd((n * 997) % 20_000);
  for (let n = 0; n < TOKENS; n++) void client.send('ring', bodyOf(n));
  const consumer = await client.consume('ring');

  // Each transaction takes the oldest number from the ring, adds a new one, and writes the old one in the ledger.
  let committed = 0;
  let isLoading = true;
  const step = async () => {
    const message = await consumer.receive();
    assert.ok(message);
    await client.transaction(async (transaction) => {
      transaction.ack(message);
      await transaction.send('ring', bodyOf(committed + TOKENS));
      await transaction.send('ledger', String(committed));
    });
    committed++;
  };
  while (committed < 20) await step();
  const load = (async () => {
    while (isLoading) await step();
  })();
  const before = committed;
  const folder = temporaryFolder(t);
  const { code, stdout, stderr } = await millrace(t, ['backup', join(folder, 'data'), ...at]);
  isLoading = false;
  await load;
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^Copied .* to .*data\.\nThe store is sound/);
  assert.deepEqual(readdirSync(folder), ['data']);
  assert.deepEqual(readdirSync(join(broker.folder, 'data', 'millrace', 'snapshots')), []);

  const copy = await startBrokerWithAdmin(t, { folder });
  const textsIn = async (queue: string) => (await browse(copy.url, queue)).map((message) => message.text());
  const ledger = await textsIn('ledger');
  assert.ok(ledger.length >= before && ledger.length <= committed, `${before} <= ${ledger.length} <= ${committed}`);
  assert.deepEqual(
    ledger,
    Array.from(ledger, (_, n) => String(n)),
  );
  assert.deepEqual(
    await textsIn('ring'),
    Array.from({ length: TOKENS }, (_, n) => bodyOf(ledger.length + n)),
  );
  assert.match((await millrace(t, ['backup', join(folder, 'data'), ...at])).stderr, /has a store already/);
});

test('only those who may change the broker can copy it, and into a folder that exists too', async (t) => {
  const folder = temporaryFolder(t);
  writeFileSync(join(folder, 'jetty-realm.properties'), 'boss: b, admin\nguest: g, user\n');
  const { url, at } = await startBrokerWithAdmin(t, { folder });
  await fill(url, 'q', 3);
  const to = temporaryFolder(t);
  const refused = await millrace(t, ['backup', to, '--user', 'guest', ...at], { MILLRACE_PASSWORD: 'g' });
  assert.deepEqual([refused.code, readdirSync(to)], [1, []]);
  assert.match(refused.stderr, /may only look/);
  const made = await millrace(t, ['backup', to, '--json', '--user', 'boss', ...at], { MILLRACE_PASSWORD: 'b' });
  assert.deepEqual([JSON.parse(made.stdout).contents.messages, readdirSync(to)], [3, ['millrace']]);
});

test('a broker without a store says so', async (t) => {
  const { at } = await startBrokerWithAdmin(t, { attributes: 'persistent="false"', workers: 1 });
  const { code, stderr } = await millrace(t, ['backup', 'copy', ...at]);
  assert.equal(code, 1);
  assert.match(stderr, /no store in files/);
});

test('a copy that breaks off leaves nothing, and one that is killed nothing that a broker would take', async (t) => {
  let breaks = true;
  const at = await serveFakeAdmin(t, (_, response) => {
    response.writeHead(200, { 'content-type': 'application/octet-stream', 'content-length': 1_000_000 });
    response.write(Buffer.alloc(100_000), () => breaks && response.socket?.end());
  });
  const parent = temporaryFolder(t);
  const args = ['backup', join(parent, 'copy'), ...at];
  const broken = await millrace(t, args);
  assert.deepEqual([broken.code, readdirSync(parent)], [1, []]);
  assert.match(broken.stderr, /broke off/);

  breaks = false;
  for (const signal of ['SIGINT', 'SIGKILL'] as const) {
    const run = new WatchedProcess(t, [...MILLRACE, ...args]);
    const hasBegun = () => readdirSync(parent).some((name) => existsSync(join(parent, name, 'millrace', 'data.mdb')));
    while (!hasBegun()) await sleep(10);
    await run.stop(signal);
    assert.equal(readdirSync(parent).length, signal === 'SIGINT' ? 0 : 1);
  }
  const [partial = ''] = readdirSync(parent);
  assert.match(partial, /^copy\.partial-/);
  const broker = new BrokerProcess(t, { workers: 1, args: ['--data', join(parent, partial)] });
  assert.equal((await broker.exited).code, 1);
  assert.match(broker.stderr, /truncated/);
});
