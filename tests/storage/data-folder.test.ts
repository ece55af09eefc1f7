import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { StartupError } from '../../model/errors.js';
import { lockDataFolder } from '../../storage/data-folder.js';

function temporaryFolder(t: TestContext) {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-data-'));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

function assertRefused(path: string, reason: RegExp) {
  assert.throws(
    () => lockDataFolder(path),
    (error) => error instanceof StartupError && reason.test(error.message) && error.message.includes(path),
  );
}

test('the folder is created, with everything in a subfolder', (t) => {
  const folder = join(temporaryFolder(t), 'not', 'yet');
  const lock = lockDataFolder(folder);
  lock.release();
  assert.equal(lock.storeFolder, join(folder, 'millrace'));
  assert.deepEqual(readdirSync(folder), ['millrace']);
});

test('a second broker in the same process is refused until the first releases the folder', (t) => {
  const folder = temporaryFolder(t);
  const first = lockDataFolder(folder);
  assertRefused(folder, /in use by another broker/);
  first.release();
  const second = lockDataFolder(folder);
  first.release();
  assertRefused(folder, /in use by another broker/);
  second.release();
});

test("another process's lock holds until it is killed", async (t) => {
  const folder = temporaryFolder(t);
  const script = `
    import { lockDataFolder } from '${new URL('../../storage/data-folder.js', import.meta.url).href}';
    lockDataFolder(process.argv[1]);
    console.log('locked');
    process.stdin.resume();`;
  const holder = spawn(process.execPath, ['--input-type=module', '--eval', script, folder]);
  t.after(() => holder.kill('SIGKILL'));
  await once(holder.stdout, 'data');
  assertRefused(folder, /in use by another broker/);
  holder.kill('SIGKILL');
  await once(holder, 'exit');
  lockDataFolder(folder).release();
});

test('a file in the place of a folder is refused', (t) => {
  const folder = temporaryFolder(t);
  const file = join(folder, 'millrace');
  writeFileSync(file, '');
  for (const path of [file, join(file, 'below'), folder]) assertRefused(path, /is a file/);
});

const permissionsBind = process.platform !== 'win32' && process.getuid?.() !== 0;

test('an unwritable folder is refused', { skip: !permissionsBind }, (t) => {
  const folder = temporaryFolder(t);
  chmodSync(folder, 0o500);
  assertRefused(folder, /not writable/);
});
