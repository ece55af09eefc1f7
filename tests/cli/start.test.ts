import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { stripVTControlCharacters } from 'node:util';
import {
  BrokerProcess,
  MILLRACE,
  READY,
  startBrokerProcess,
  temporaryFolder,
  WatchedProcess,
  writeConfiguration,
} from '../support/broker-process.js';
import { assertStompRoundTrip } from '../support/stomp-round-trip.js';

const CLEAN_EXIT = { code: 0, signal: null };

async function assertRefusedToStart(broker: BrokerProcess, naming: string) {
  await assert.rejects(broker.waitForLine(READY), /ended before/);
  assert.deepEqual(await broker.exited, { code: 1, signal: null });
  assert.match(broker.stderr, /^.+\n$/, 'one line, with no stack');
  assert.ok(broker.stderr.includes(naming), broker.stderr);
  assert.doesNotMatch(broker.stdout, /Listening|is ready|"stack"/);
}

test('logs JSON: the warnings, where it listens, and last that it is ready', async (t) => {
  const broker = await startBrokerProcess(t, { attributes: 'useJmx="false"' });
  const records = broker.lines.map((line) => JSON.parse(line));
  for (const { time } of records) assert.equal(new Date(time).toISOString(), time);
  assert.match(records.find(({ level }) => level === 'warn').msg, /activemq\.xml:1: useJmx .* no effect/);
  assert.deepEqual(
    records.slice(-3).map(({ msg, protocol, host }) => [msg, protocol, host]),
    [
      [`Listening for OpenWire on 127.0.0.1:${broker.openwirePort}`, 'openwire', '127.0.0.1'],
      [`Listening for STOMP on 127.0.0.1:${broker.stompPort}`, 'stomp', '127.0.0.1'],
      [READY, undefined, undefined],
    ],
  );
  await assertStompRoundTrip(broker.stompPort);
});

test('--log-level leaves out what is less severe', async (t) => {
  const broker = new BrokerProcess(t, { attributes: 'useJmx="false"', args: ['--log-level', 'warn'] });
  await broker.waitForRecord('useJmx');
  assert.deepEqual(await broker.stop(), CLEAN_EXIT);
  assert.deepEqual(new Set(broker.records.map(({ level }) => level)), new Set(['warn']));
});

const hasTerminal = spawnSync('script', ['--version'], { encoding: 'utf8' }).stdout?.includes('util-linux');
test('on a terminal it logs text, and Ctrl-C stops it', { skip: !hasTerminal && 'needs util-linux' }, async (t) => {
  const cwd = temporaryFolder(t);
  const words = [...MILLRACE, 'start', '--config', writeConfiguration(cwd)].map((word) => `'${word}'`);
  const terminal = new WatchedProcess(t, ['script', '-qec', `exec ${words.join(' ')}`, '/dev/null'], { cwd });
  await terminal.waitForLine(READY);
  terminal.child.stdin.write('\x03');
  assert.deepEqual(await terminal.exited, CLEAN_EXIT);
  const screen = stripVTControlCharacters(terminal.stdout);
  assert.match(screen, /^\[\d\d:\d\d:\d\d\.\d+\] INFO: Listening for STOMP on 127\.0\.0\.1:\d+/m);
  assert.match(screen, /INFO: Millrace has stopped/);
  assert.deepEqual(terminal.records, []);
});

test('closing its terminal stops it cleanly', { skip: !hasTerminal && 'needs util-linux' }, async (t) => {
  const cwd = temporaryFolder(t);
  const words = [...MILLRACE, 'start', '--config', writeConfiguration(cwd)].map((word) => `'${word}'`);
  // The shell passes the terminal's SIGHUP on, and reports through a pipe that outlives the terminal.
  const shell = `${words.join(' ')} & trap 'kill -HUP $!; wait $!; echo $? > status' HUP; wait`;
  spawnSync('mkfifo', ['status'], { cwd });
  const terminal = new WatchedProcess(t, ['script', '-qec', shell, '/dev/null'], { cwd, env: { SHELL: '/bin/sh' } });
  await terminal.waitForLine(READY);
  await terminal.stop('SIGKILL');
  assert.equal(await readFile(join(cwd, 'status'), 'utf8'), '0\n');
});

test('data goes to ./data by default', async (t) => {
  const cwd = temporaryFolder(t);
  await new WatchedProcess(t, [...MILLRACE, 'start', '--config', writeConfiguration(cwd)], { cwd }).waitForLine(READY);
  assert.notDeepEqual(readdirSync(join(cwd, 'data')), []);
});

for (const signal of ['SIGTERM', 'SIGINT'] as const) {
  for (const moment of ['Millrace is starting', READY]) {
    const skip = process.platform === 'win32' && 'Windows cannot send signals';
    test(`${signal} after "${moment}" stops it cleanly`, { skip }, async (t) => {
      const broker = new BrokerProcess(t);
      await broker.waitForRecord(moment);
      assert.deepEqual(await broker.stop(signal), CLEAN_EXIT);
      assert.equal(broker.records.at(-1)?.msg, 'Millrace has stopped');
      assert.equal(broker.stderr, '');
    });
  }
}

test('a second signal ends a stop that hangs', { skip: process.platform === 'win32' }, async (t) => {
  const script = `
    import { stopSignal } from ${JSON.stringify(import.meta.resolve('../../cli/signals.js'))};
    const signal = stopSignal();
    setInterval(() => {}, 1000);
    console.log('waiting');
    console.log(await signal);`;
  const stuck = new WatchedProcess(t, [process.execPath, '--input-type=module', '--eval', script]);
  await stuck.waitForLine('waiting');
  const impatience = setInterval(() => stuck.child.kill('SIGINT'), 50);
  t.after(() => clearInterval(impatience));
  assert.deepEqual(await stuck.exited, { code: null, signal: 'SIGINT' });
  assert.deepEqual(stuck.lines, ['waiting', 'SIGINT']);
});

test('a port in use is refused by number', async (t) => {
  const occupant = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  t.after(() => occupant.close());
  await once(occupant, 'listening');
  const { port } = occupant.address() as AddressInfo;
  const broker = new BrokerProcess(t, { uris: ['tcp://127.0.0.1:0', `stomp://127.0.0.1:${port}`] });
  await assertRefusedToStart(broker, String(port));
});

test("another broker's port is refused, not shared", async (t) => {
  const { stompPort } = await startBrokerProcess(t, { workers: 2 });
  const second = new BrokerProcess(t, { workers: 2, uris: [`stomp://127.0.0.1:${stompPort}`] });
  await assertRefusedToStart(second, String(stompPort));
});

test('a data folder that cannot be made is refused by name', async (t) => {
  const folder = temporaryFolder(t);
  writeFileSync(join(folder, 'data'), 'a file is in the way, which stops even root');
  await assertRefusedToStart(new BrokerProcess(t, { folder }), join(folder, 'data'));
});

test('a read-only data folder is refused by name', { skip: !process.getuid?.() && 'modes do not bind' }, async (t) => {
  const folder = temporaryFolder(t);
  mkdirSync(join(folder, 'data'));
  chmodSync(join(folder, 'data'), 0o555);
  await assertRefusedToStart(new BrokerProcess(t, { folder }), join(folder, 'data'));
});

test('a second broker on a data folder is refused, until the first has gone', async (t) => {
  const first = await startBrokerProcess(t);
  const { folder } = first;
  await assertRefusedToStart(new BrokerProcess(t, { folder }), join(folder, 'data'));
  await assertStompRoundTrip(first.stompPort);
  await first.stop('SIGKILL');
  await assertStompRoundTrip((await startBrokerProcess(t, { folder })).stompPort);
});
