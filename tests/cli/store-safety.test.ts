import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startBroker } from '../../broker/index.js';
import { connect } from '../../client/index.js';
import { eventually } from '../admin/support.js';
import { storeIn, unpackFixture } from '../storage/fixture/assertions.js';
import { BrokerProcess, startBrokerProcess, temporaryFolder } from '../support/broker-process.js';
import { millrace, startBrokerWithAdmin } from './support.js';

process.umask(0o022);

function namesIn(folder: string) {
  return ['.', ...readdirSync(folder, { recursive: true, encoding: 'utf8' })];
}

function openToOthers(folder: string) {
  return namesIn(folder).filter((name) => (statSync(join(folder, name), { throwIfNoEntry: false })?.mode ?? 0) & 0o077);
}

const creations = ({ records }: BrokerProcess) => records.filter(({ msg }) => msg.startsWith('Created a new'));

test('a start says when it creates a store, and only then', async (t) => {
  const first = await startBrokerProcess(t, { workers: 1 });
  assert.deepEqual(
    creations(first).map(({ level, msg }) => [level, msg]),
    [['warn', `Created a new, empty store in ${storeIn(first.folder)}`]],
  );
  await first.stop();
  assert.deepEqual(creations(await startBrokerProcess(t, { workers: 1, folder: first.folder })), []);
});

test('--require-store refuses a folder without one, and leaves no trace, until "store create" has made it', async (t) => {
  const options = { folder: temporaryFolder(t), workers: 1, args: ['--require-store'] };
  const data = join(options.folder, 'data');
  const refused = new BrokerProcess(t, options);
  assert.equal((await refused.exited).code, 1);
  assert.match(refused.stderr, /^There is no store in the data folder .*volume is mounted/);
  const inMemory = new BrokerProcess(t, { ...options, attributes: 'persistent="false"' });
  assert.equal((await inMemory.exited).code, 1);
  assert.match(inMemory.stderr, /is not persistent/);
  await assert.rejects(startBroker({ dataDirectory: data, requireStore: true }), /There is no store/);
  const elsewhere = ['--to', join(options.folder, 'elsewhere')];
  for (const command of [['verify'], ['compact'], ['salvage', ...elsewhere], ['copy', ...elsewhere]]) {
    const { code, stderr } = await millrace(t, ['store', ...command, '--data', data]);
    assert.deepEqual([code, stderr], [1, `error: There is no store in the data folder ${data}\n`]);
  }
  assert.deepEqual(readdirSync(options.folder), ['activemq.xml']);

  assert.equal(
    (await millrace(t, ['store', 'create', '--data', data])).stdout,
    `Created a new, empty store in ${data}.`,
  );
  assert.match((await millrace(t, ['store', 'create', '--data', data])).stderr, /There is a store in .* already/);
  await (await startBroker({ dataDirectory: data, requireStore: true })).stop();
  assert.deepEqual(creations(await startBrokerProcess(t, options)), []);
});

test("the store, its overflow files and every copy of it are their owner's alone", async (t) => {
  const elements = `<destinationPolicy><policyMap><policyEntries>
    <policyEntry queue=">" memoryLimit="64 kb"/></policyEntries></policyMap></destinationPolicy>`;
  const { broker, url, at } = await startBrokerWithAdmin(t, { workers: 1, elements });
  const store = storeIn(broker.folder);
  await using client = await connect(url);
  await client.send('stored', 'a card number');
  for (let n = 0; n < 40; n++) await client.send('spilled', 'x'.repeat(10_000), { persistent: false });
  await eventually(async () => assert.match(namesIn(store).join(), /overflow\/0\/\w/));
  assert.ok(existsSync(join(store, 'journal')));
  assert.deepEqual(openToOthers(store), []);

  const [backup = '', salvaged = '', copied = ''] = [1, 2, 3].map(() => temporaryFolder(t));
  const commands = [
    ['backup', backup, ...at],
    ['store', 'salvage', '--data', backup, '--to', salvaged],
    ['store', 'copy', '--from', salvaged, '--to', copied],
    ['store', 'compact', '--data', copied],
  ];
  for (const [index, result] of [backup, salvaged, copied, copied].entries()) {
    assert.equal((await millrace(t, commands[index] ?? [])).code, 0);
    assert.deepEqual(openToOthers(join(result, 'millrace')), []);
  }
});

test('a store that is open to every user is closed at the start, and one that a group shares is not', async (t) => {
  const folder = unpackFixture(t);
  const start = async () => (await startBroker({ dataDirectory: join(folder, 'data'), log() {} })).stop();
  assert.deepEqual(openToOthers(storeIn(folder)), ['.', 'data.mdb']);
  await start();
  assert.deepEqual(openToOthers(storeIn(folder)), []);
  chmodSync(storeIn(folder), 0o750);
  chmodSync(join(storeIn(folder), 'data.mdb'), 0o640);
  await start();
  assert.deepEqual(openToOthers(storeIn(folder)), ['.', 'data.mdb']);
});
