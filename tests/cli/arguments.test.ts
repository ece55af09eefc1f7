import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { BrokerProcess, MILLRACE, temporaryFolder, type BrokerOptions } from '../support/broker-process.js';
import { millrace } from './support.js';

test('the command starts with a shebang', () => {
  assert.match(readFileSync(MILLRACE[1] ?? '', 'utf8'), /^#!\/usr\/bin\/env node\r?\n/);
});

test("--version prints the package's version", async (t) => {
  const { version } = createRequire(import.meta.url)('millrace/package.json');
  assert.deepEqual(await millrace(t, ['--version']), { code: 0, stdout: version, stderr: '' });
});

test('--help names the commands, and start --help the flags', async (t) => {
  const general = await millrace(t, ['--help']);
  assert.equal(general.code, 0);
  assert.match(general.stdout, /^ +start [^]*^ +check /m);
  const start = await millrace(t, ['start', '--help']);
  assert.equal(start.code, 0);
  for (const name of ['--config', '--data', '--workers', 'MILLRACE_WORKERS', '--log-level', '--property']) {
    assert.ok(start.stdout.includes(name), name);
  }
});

const REFUSED: [string[], RegExp][] = [
  [[], /Usage: millrace/],
  [['strat'], /unknown command 'strat'[^]*start/],
  [['start', '--wrokers', '2'], /unknown option '--wrokers'[^]*--workers/],
  [['start', 'activemq.xml'], /too many arguments/],
  [['start', '--config'], /--config.*missing/],
  [['start', '--data', ''], /--data.*not be empty/],
  [['start', '--log-level', 'loud'], /debug, info, warn, error/],
  ...['0', '33', '1.5', 'two'].map((n): [string[], RegExp] => [['start', '--workers', n], /--workers.*from 1 to 32/]),
  [['start', '--config', 'absent.xml'], /^absent\.xml: cannot read the configuration: ENOENT/],
];
for (const [args, message] of REFUSED) {
  test(`refuses: millrace ${args.join(' ')}`, async (t) => {
    const { code, stdout, stderr } = await millrace(t, args);
    assert.deepEqual({ code, stdout }, { code: 1, stdout: '' });
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /^\s+at /m);
  });
}

test('a bad MILLRACE_WORKERS is refused by name', async (t) => {
  const { code, stderr } = await millrace(t, ['start'], { MILLRACE_WORKERS: 'many' });
  assert.equal(code, 1);
  assert.match(stderr, /'many' from env 'MILLRACE_WORKERS'.*from 1 to 32/);
});

test('workers come from the flag, then the variable, then the cores', async (t) => {
  async function workersWith(options: BrokerOptions) {
    return (await new BrokerProcess(t, options).waitForRecord('Millrace is starting')).workers;
  }
  assert.equal(await workersWith({ workers: 1, env: { MILLRACE_WORKERS: '3' } }), 1);
  assert.equal(await workersWith({ env: { MILLRACE_WORKERS: '3' } }), 3);
  assert.equal(await workersWith({ env: { MILLRACE_WORKERS: '' } }), Math.min(availableParallelism(), 8));
});

test('a bad configuration gives each problem with its line, and nothing else', async (t) => {
  const file = join(temporaryFolder(t), 'activemq.xml');
  writeFileSync(file, '<broker\n  persistant="false"\n  advisorySupport="maybe"/>');
  assert.deepEqual(await millrace(t, ['start', '--config', file]), {
    code: 1,
    stdout: '',
    stderr:
      `${file}:2: "persistant" is unknown in <broker>; did you mean persistent?\n` +
      `${file}:3: advisorySupport cannot be "maybe"; it must be true or false\n`,
  });
});
