import assert from 'node:assert/strict';
import { exec } from 'node:child_process';
import { appendFileSync, cpSync, existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { VERSION } from '../../model/version.js';
import { READY, startBrokerProcess, temporaryFolder } from '../support/broker-process.js';
import { assertStompRoundTrip } from '../support/stomp-round-trip.js';
import { ROOT } from './root.js';
import { assertSamplesTypeCheck } from './samples.js';

const NOT_IN_A_CLONE = /^(node_modules|dist|data|.*\.tgz|\.(?!gitignore$).*)$/;
const NPM_SETTINGS = { npm_config_prefer_offline: 'true', npm_config_audit: 'false', npm_config_fund: 'false' };

/** Through a shell, because on Windows npm is a batch file. */
async function run(command: string, cwd: string) {
  // A git hook that runs the tests points these variables at the real repository.
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(DIR|INDEX_FILE|WORK_TREE)$/.test(name));
  const env = { ...Object.fromEntries(inherited), ...NPM_SETTINGS };
  return (await promisify(exec)(command, { cwd, env })).stdout;
}

/** Building happens in a copy, because other tests are running from this checkout's dist/. */
function freshClone(t: TestContext) {
  const clone = temporaryFolder(t);
  for (const name of readdirSync(ROOT).filter((entry) => !NOT_IN_A_CLONE.test(entry))) {
    cpSync(join(ROOT, name), join(clone, name), { recursive: true });
  }
  return clone;
}

async function assertServesOnceInstalled(t: TestContext, source: string) {
  const project = temporaryFolder(t);
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  await run(`npm install "${source}"`, project);
  assert.equal((await run('npm exec --no -- millrace --version', project)).trim(), VERSION);

  const embedding =
    "const { startBroker } = await import('millrace'); await (await startBroker({ persistent: true })).stop();";
  await run(`node --input-type=module --eval "${embedding}"`, project);

  const installed = join(project, 'node_modules', 'millrace');
  assert.ok(!existsSync(join(installed, 'dist', 'tests')));
  const broker = await startBrokerProcess(t, {
    command: [process.execPath, join(installed, 'dist/cli/main.js'), 'start'],
    args: ['--admin', '127.0.0.1:0'],
  });
  await assertStompRoundTrip(broker.stompPort);

  const site = String((await broker.waitForRecord('Serving HTTP on')).admin);
  const page = await (await fetch(site)).text();
  const files = [...page.matchAll(/(?:src|href)="(.+?)"/g)].map(([, file]) => `${site}/${file}`);
  assert.notDeepEqual(files, []);
  for (const file of files) assert.equal((await fetch(file, { method: 'HEAD' })).status, 200, file);
  return project;
}

test('a fresh clone', async (t) => {
  const clone = freshClone(t);
  const bin = join(clone, 'dist', 'cli', 'main.js');

  await t.test('npm start installs, builds the product alone, and passes on flags and SIGTERM', async (t) => {
    const npm = process.env.npm_execpath === undefined ? ['npm'] : [process.execPath, process.env.npm_execpath];
    const broker = await startBrokerProcess(t, {
      command: [...npm, 'start', '--'],
      cwd: clone,
      env: NPM_SETTINGS,
      workers: 3,
    });
    try {
      assert.equal((await broker.waitForRecord('Millrace is starting')).workers, 3);
      await assertStompRoundTrip(broker.stompPort);
      assert.ok(!existsSync(join(clone, 'dist', 'tests')));
    } finally {
      // Windows has no signal for npm to pass on.
      if (process.platform === 'win32') process.kill((await broker.waitForRecord(READY)).pid);
      await broker.stop();
    }
    if (process.platform !== 'win32') assert.equal(broker.records.at(-1)?.msg, 'Millrace has stopped');
  });

  await t.test('npm start builds again when, and only when, a source has changed', async () => {
    const builtAt = statSync(bin).mtimeMs;
    await run('npm start -- --help', clone);
    assert.equal(statSync(bin).mtimeMs, builtAt);

    const orphan = join(clone, 'dist', 'cli', 'orphan.js');
    writeFileSync(orphan, '');
    appendFileSync(join(clone, 'cli', 'signals.ts'), "if (process.argv.includes('--help')) console.log('edited');");
    assert.match(await run('npm start -- --help', clone), /^edited$/m);
    assert.ok(!existsSync(orphan));
  });

  await t.test("npm pack's tarball serves once it is installed elsewhere", async (t) => {
    rmSync(join(clone, 'dist'), { recursive: true });
    await run('npm pack', clone);
    const project = await assertServesOnceInstalled(t, join(clone, `millrace-${VERSION}.tgz`));
    await t.test('the examples and the code in the manual fit its types', () => assertSamplesTypeCheck(project));
  });
});

const hasGit = await run('git --version', ROOT).then(Boolean, () => false);
test('it serves as a dependency from a git URL', { skip: !hasGit && 'needs git' }, async (t) => {
  const repository = freshClone(t);
  await run('git init --quiet && git add --all', repository);
  await run(
    'git -c user.name=test -c user.email=test@example.invalid commit --no-gpg-sign --no-verify -qm Copy',
    repository,
  );
  await assertServesOnceInstalled(t, `git+${pathToFileURL(repository).href}`);
});
