import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { open } from 'lmdb';
import { LmdbRecords, type Database } from '../../storage/lmdb/lmdb-records.js';
import { openLmdbStore } from '../../storage/lmdb/lmdb-store.js';
import { keyOf, Kind } from '../../storage/records/keys.js';
import { append, createQueue, remove, sequence } from '../storage/helpers.js';
import { flipBitAt, linesIn, makeBusyStore, packed, pagesOf, zeroPage } from '../storage/lmdb/damage-support.js';
import { BrokerProcess, READY, startBrokerProcess, temporaryFolder } from '../support/broker-process.js';
import { StompClient } from '../support/stomp-client.js';
import { millrace } from './support.js';

function place(t: TestContext) {
  const folder = temporaryFolder(t);
  const data = join(folder, 'data');
  const store = join(data, 'millrace');
  const run = (command: string, ...args: string[]) => millrace(t, ['store', command, '--data', data, ...args]);
  const json = async (command: string, ...args: string[]) => {
    const { code, stdout } = await run(command, '--json', ...args);
    return { code, ...JSON.parse(stdout) };
  };
  return { folder, data, store, file: join(store, 'data.mdb'), run, json };
}

/** One queue, `q1`, of messages that are numbered from 1. */
async function queueOf(t: TestContext, count: number, bytes: number) {
  const here = place(t);
  const store = await openLmdbStore(here.store);
  const messages = sequence(1, count).map((number) => packed('queue://q1', `number ${number}`, bytes));
  await store.commit([[createQueue(1), append(1, messages)]]);
  await store.close();
  return here;
}

async function change(folder: string, edit: (records: LmdbRecords) => void) {
  const database: Database = open({ path: folder, overlappingSync: false, encoding: 'binary', keyEncoding: 'binary' });
  edit(new LmdbRecords(database));
  await database.close();
}

test('a zeroed page is named by a start and by verify, and salvage saves the rest for a broker', async (t) => {
  const { folder, file, run, json } = await queueOf(t, 300, 300);
  assert.match((await run('verify')).stdout, /^The store is sound\. It has 300 messages, 1 destination, /);
  const page = pagesOf(file).leaves[10] ?? 0;
  zeroPage(file, page);
  const before = readFileSync(file);

  const refused = new BrokerProcess(t, { folder });
  assert.deepEqual(await refused.exited, { code: 1, signal: null });
  assert.match(refused.stderr, new RegExp(`page ${page} of data.mdb holds only zeros; .*millrace store salvage`));
  const verified = await run('verify');
  assert.equal(verified.code, 2);
  assert.match(verified.stdout, /holds only zeros\n {2}"queue:\/\/q1" has 29\d messages where it should have 300\n/);
  assert.equal((await json('compact')).code, 2);

  const target = place(t);
  const { code, contents, lost, countsAreComplete } = await json('salvage', '--to', target.data);
  assert.deepEqual([code, countsAreComplete], [2, true]);
  assert.deepEqual(lost, [{ from: '"queue://q1"', messages: 300 - contents.messages }]);
  assert.ok(readFileSync(file).equals(before));
  assert.equal((await target.run('verify')).code, 0);
  const broker = await startBrokerProcess(t, { folder: target.folder });
  const texts = await (await StompClient.connect(broker.stompPort)).drain('/queue/q1');
  assert.equal(texts.length, contents.messages);
  assert.match(texts.at(-1) ?? '', /^number 300;/);
});

test('a flipped bit in a message is logged at the start, and other queues are served', async (t) => {
  const { folder, file, run } = await queueOf(t, 5, 100);
  flipBitAt(file, readFileSync(file).indexOf('number 3;'));
  const problem = /the message record \(id 1, lane 10, position 3\) fails its checksum/;
  assert.match((await run('verify')).stdout, new RegExp(`${problem.source}\n  "queue://q1" has 4 messages`));
  const broker = await startBrokerProcess(t, { folder });
  assert.match(await broker.waitForLine('damaged'), problem);
  const client = await StompClient.connect(broker.stompPort);
  await client.send('/queue/other', 'fine', { persistent: true });
  assert.deepEqual(await client.drain('/queue/other'), ['fine']);
});

test('in a store too large to check at the start, damage stops the broker, and then keeps it from starting', async (t) => {
  const { folder, store, file } = await queueOf(t, 12_000, 1800);
  const sound = await startBrokerProcess(t, { folder });
  assert.equal((await sound.stop()).code, 0);
  assert.ok(!existsSync(join(store, 'checking')));

  zeroPage(file, pagesOf(file).leaves.at(-20) ?? 0);
  const first = new BrokerProcess(t, { folder });
  assert.deepEqual(await first.exited, { code: 1, signal: null });
  assert.match(first.stdout + first.stderr, /The store in \S+ is damaged: page \d+ of data.mdb holds only zeros/);
  const second = new BrokerProcess(t, { folder });
  assert.equal((await second.exited).code, 1);
  assert.match(second.stderr, /cannot be opened: it is damaged: page \d+/);
  assert.ok(!second.stdout.includes(READY));
});

for (const [name, harm] of Object.entries({
  'its root': (file: string) => zeroPage(file, pagesOf(file).branches[0] ?? 0),
  'both its meta pages': (file: string) => [0, 1].forEach((page) => zeroPage(file, page)),
})) {
  test(`salvage loses nothing of a store that has lost ${name}`, async (t) => {
    const [{ store, file, json }, target] = [place(t), place(t)];
    await makeBusyStore(store);
    const lines = await linesIn(store);
    harm(file);
    const { code, lost, mayRepeat } = await json('salvage', '--to', target.data);
    assert.deepEqual([code, lost, mayRepeat], [2, [], 0]);
    assert.deepEqual(await linesIn(target.store), lines);
  });
}

test('salvage says what it cannot be sure of in a truncated file', async (t) => {
  const [{ file, run }, target] = [await queueOf(t, 300, 300), place(t)];
  zeroPage(file, pagesOf(file).meta.free.root ?? 0);
  zeroPage(file, pagesOf(file).branches[0] ?? 0);
  truncateSync(file, statSync(file).size / 2);
  assert.match((await run('verify')).stdout, /has been truncated to/);
  const { stdout } = await run('salvage', '--to', target.data);
  assert.match(stdout, /Lost: 1\d\d messages of "queue:\/\/q1"\.\n.*more may be lost.*\n.*perhaps consumed before/);
});

test('salvage makes a lost queue again, and keeps what a lost subscription had', async (t) => {
  const [{ store, json }, target] = [place(t), place(t)];
  await makeBusyStore(store);
  const lines = await linesIn(store);
  await change(store, (records) => [1, 5].forEach((id) => records.remove(keyOf(Kind.entity, id))));
  assert.equal((await json('salvage', '--to', target.data)).unclaimed, 55);
  const expected = lines.flatMap((line) => {
    if (!line.startsWith('7: ')) return [line];
    return lines.includes(line.replace('7', '6')) ? [] : [line.replace('7', 'unclaimed')];
  });
  assert.deepEqual((await linesIn(target.store)).sort(), expected.sort());
});

test('compact gives space back, and keeps the messages and the mode of the file', async (t) => {
  const { store, file, json } = await queueOf(t, 2000, 1000);
  const opened = await openLmdbStore(store);
  await opened.commit([[remove(1, sequence(1, 1998))]]);
  await opened.close();
  chmodSync(file, 0o600);
  const { code, bytesBefore, bytesAfter } = await json('compact');
  assert.deepEqual([code, statSync(file).size, statSync(file).mode & 0o777], [0, bytesAfter, 0o600]);
  assert.ok(bytesAfter < bytesBefore / 50);
  assert.deepEqual(await linesIn(store), ['1: number 1999', '1: number 2000']);
});

test('an emptied or a missing file is damage, and leaves nothing to salvage', async (t) => {
  const [{ file, run, json }, target] = [await queueOf(t, 3, 0), place(t)];
  for (const [harm, problem] of [
    [truncateSync, 'data.mdb has been truncated to 0 bytes'],
    [rmSync, 'data.mdb is missing'],
  ] as const) {
    harm(file);
    const { code, problems } = await json('verify');
    assert.deepEqual([code, problems[0]], [2, problem]);
    const salvaged = await run('salvage', '--to', target.data);
    assert.deepEqual([salvaged.code, existsSync(target.store)], [1, false]);
    assert.match(salvaged.stderr, /nothing to salvage/);
  }
});

test('what a command cannot judge or must not touch ends it with 1', async (t) => {
  const { folder, data, store, run } = await queueOf(t, 3, 0);
  const fails = async (running: ReturnType<typeof run>, reason: RegExp) => {
    const { code, stdout, stderr } = await running;
    assert.deepEqual([code, stdout], [1, '']);
    assert.match(stderr, reason);
  };
  await fails(place(t).run('compact'), /There is no store/);
  await fails(millrace(t, ['store', 'verify', '--data', store]), /give the folder above it/);
  await fails(run('salvage', '--to', data), /is not empty/);
  const broker = await startBrokerProcess(t, { folder });
  for (const command of ['verify', 'compact']) await fails(run(command), /is in use by a/);
  await broker.stop();
  await change(store, (records) => records.putValue(keyOf(Kind.format), ['millrace', 3]));
  await fails(run('salvage', '--to', place(t).data), /format version 3/);
});

test("a database's URL in the wrong place is refused without its password", async (t) => {
  const url = 'postgres://ann:hunter2@127.0.0.1:1/mq';
  const slips: [string[], RegExp][] = [
    [[`--store=${url}`, 'start'], /unknown option/],
    [['store', url], /unknown command/],
    [['start', '--data', url], /is given with --store/],
    [['store', 'salvage', '--to', url], /must be a path/],
    [['store', 'copy', '--to', 'host=db password=hunter2'], /--to cannot be used/],
  ];
  for (const [args, problem] of slips) {
    const { code, stderr } = await millrace(t, args);
    assert.match(stderr, problem);
    assert.doesNotMatch(stderr, /hunter2/);
    assert.equal(code, 1);
  }
});

test("a copy of a killed broker's store has what was only in the journal", async (t) => {
  const { folder, run } = place(t);
  const broker = await startBrokerProcess(t, { folder });
  const client = await StompClient.connect(broker.stompPort);
  for (const body of ['a', 'b']) await client.send('/queue/q', body, { persistent: true });
  broker.child.kill('SIGKILL');
  await broker.exited;
  const copy = temporaryFolder(t);
  const { code, stderr } = await run('copy', '--to', join(copy, 'data'));
  assert.deepEqual([code, stderr], [0, '']);
  const next = await startBrokerProcess(t, { folder: copy });
  assert.deepEqual(await (await StompClient.connect(next.stompPort)).drain('/queue/q'), ['a', 'b']);
});
