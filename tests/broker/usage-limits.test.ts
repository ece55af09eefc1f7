import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { totalmem } from 'node:os';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { fitUsageLimits } from '../../broker/usage-limits.js';
import { StartupError } from '../../model/errors.js';
import { parse, withUsage } from '../config/support.js';
import { temporaryFolder } from '../support/broker-process.js';

const MB = 1024 ** 2;
const SMALL = { memoryUsage: 'limit="1mb"', storeUsage: 'limit="2mb"', tempUsage: 'limit="3mb"' };
const HUGE = 'limit="4000000 gb"';

function fit(usages: Record<string, string>, folder: string | null, attributes = '') {
  const lines: string[] = [];
  const { settings } = parse(withUsage({ ...SMALL, ...usages }, attributes));
  return { ...fitUsageLimits(settings, folder, (level, text) => lines.push(`${level}: ${text}`)), lines };
}

/** A real disk's free space changes while a test runs. */
function folderWithFreeSpace(t: TestContext, bytes: number) {
  const folder = temporaryFolder(t);
  const real = fs.statfsSync(folder);
  const statfs = t.mock.method(fs, 'statfsSync', () => ({
    bsize: real.bsize,
    blocks: real.blocks,
    bavail: bytes / real.bsize,
  }));
  syncBuiltinESMExports();
  t.after(() => {
    statfs.mock.restore();
    syncBuiltinESMExports();
  });
  return folder;
}

function refusal(message: RegExp) {
  return (error: unknown) => error instanceof StartupError && message.test(error.message);
}

test('limits that fit are kept, in silence', (t) => {
  assert.deepEqual(fit({}, temporaryFolder(t)), { memory: MB, store: 2 * MB, temp: 3 * MB, lines: [] });
});

test('a limit of 0 stays none', (t) => {
  const none = { memoryUsage: 'limit="0"', storeUsage: 'limit="0"', tempUsage: 'limit="0"' };
  assert.deepEqual(fit(none, temporaryFolder(t)), { memory: Infinity, store: Infinity, temp: Infinity, lines: [] });
});

test('a broker that is not persistent has no disk limits', () => {
  assert.deepEqual(fit({ storeUsage: HUGE }, null), { memory: MB, store: Infinity, temp: Infinity, lines: [] });
});

test("percentLimit is a share of the file system's size", (t) => {
  const folder = folderWithFreeSpace(t, 2 ** 60);
  const { blocks, bsize } = fs.statfsSync(folder);
  assert.equal(fit({ tempUsage: 'percentLimit="25"' }, folder).temp, (blocks * bsize) / 4);
});

test('a disk limit is lowered to what is free plus what the folder takes, with a warning', (t) => {
  const folder = folderWithFreeSpace(t, 10 * MB);
  fs.mkdirSync(join(folder, 'inner'));
  fs.writeFileSync(join(folder, 'inner', 'data'), randomBytes(2 * MB), { flush: true });
  const { store, lines } = fit({ storeUsage: 'limit="20mb"' }, folder);
  assert.equal(Math.round(store / MB), 12);
  assert.equal(lines.length, 1);
  assert.match(lines.join(), /^warn: The storeUsage limit of 20 mb is above .* lowered to 12/);
});

test('lowering a default is only information', (t) => {
  t.mock.method(process, 'constrainedMemory', () => 100 * MB);
  const { lines, ...limits } = fit({ memoryUsage: '', storeUsage: '', tempUsage: '' }, folderWithFreeSpace(t, 10 * MB));
  assert.deepEqual(limits, { memory: 70 * MB, store: 10 * MB, temp: 10 * MB });
  assert.deepEqual(
    lines.map((line) => /^info: The default (\w+)/.exec(line)?.[1]),
    ['memoryUsage', 'storeUsage', 'tempUsage'],
  );
});

test("a memory limit above the machine's memory is lowered to 70% of it", (t) => {
  t.mock.method(process, 'constrainedMemory', () => 0);
  const { memory, lines } = fit({ memoryUsage: HUGE }, null);
  assert.equal(memory, Math.floor(totalmem() * 0.7));
  assert.match(lines.join(), /^warn: The memoryUsage limit/);
});

test('with a total the file system is never asked', (t) => {
  const missing = join(temporaryFolder(t), 'missing');
  const { store, temp } = fit(
    { storeUsage: 'total="4000000 gb" percentLimit="50"', tempUsage: 'total="5mb" limit="6mb"' },
    missing,
  );
  assert.deepEqual([store, temp], [2_000_000 * 1024 * MB, 5 * MB]);
  assert.throws(() => fit({}, missing), refusal(/missing cannot be measured/));
});

for (const setting of Object.keys(SMALL)) {
  test(`with adjustUsageLimits off, too high a ${setting} stops the start`, (t) => {
    assert.throws(
      () => fit({ [setting]: HUGE }, temporaryFolder(t), 'adjustUsageLimits="false"'),
      refusal(new RegExp(`^The ${setting} limit of .*adjustUsageLimits`)),
    );
  });
}
