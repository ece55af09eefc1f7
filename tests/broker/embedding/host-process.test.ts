// An embedded broker's effects on its host process. Each program imports the package by its name.
import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { ROOT } from '../../package/root.js';
import { temporaryFolder, WatchedProcess } from '../../support/broker-process.js';

async function assertRunsCleanly(t: TestContext, source: string) {
  const program = `import assert from 'node:assert/strict'; import { connect } from 'millrace/client'; ${source}`;
  const env = { DATA: temporaryFolder(t) };
  const run = new WatchedProcess(t, [process.execPath, '--input-type=module', '--eval', program], { cwd: ROOT, env });
  const { code } = await run.exited;
  assert.deepEqual([code, run.stderr, run.stdout], [0, '', 'done']);
}

test('a broker sets no signal handler, and leaves no handle or listener when it has stopped', (t) =>
  assertRunsCleanly(
    t,
    `import { startBroker } from 'millrace';
    const listeners = () => ['SIGINT', 'SIGTERM', 'SIGHUP', 'uncaughtException', 'exit'].map((name) => process.listenerCount(name));
    const before = listeners();
    const broker = await startBroker({ dataDirectory: process.env.DATA, workers: 2 });
    assert.deepEqual(listeners().slice(0, -1), before.slice(0, -1));
    for (const url of [broker.url, broker.vmUrl]) await (await connect(url, { onError() {} })).send('q', 'x', { timeToLive: 1e6 });
    await broker.stop();
    assert.deepEqual(listeners(), before);
    console.log('done');`,
  ));

test('a program can exit while the store is in the middle of a commit', (t) =>
  assertRunsCleanly(
    t,
    `import { startBroker } from 'millrace';
    const connection = await connect((await startBroker({ dataDirectory: process.env.DATA })).vmUrl);
    const sendMany = async (transaction) => {
      for (let count = 0; count < 30_000; count++) await transaction.send('q', 'x');
      await connection.flush();
    };
    let committing;
    await connection.transaction((transaction) => sendMany(transaction).then(() => (committing = performance.now())));
    const commitMs = performance.now() - committing;
    await connection.transaction(async (transaction) => {
      await sendMany(transaction);
      console.log('done');
      setTimeout(() => process.exit(), commitMs / 2);
    });`,
  ));

test('a test broker loads no store or threads, and holds no handle even if it is never stopped', (t) =>
  assertRunsCleanly(
    t,
    `import { register } from 'node:module';
    register('data:text/javascript,' + encodeURIComponent(\`export function resolve(name, context, next) {
      if (['lmdb', 'piscina', 'comlink'].includes(name)) throw new Error(name + ' was loaded');
      return next(name, context);
    }\`));
    await assert.rejects(import('millrace'), /was loaded/);
    const { startTestBroker } = await import('millrace/testing');
    const broker = await startTestBroker();
    const connection = await connect(broker.url);
    await connection.send('q', 'x', { timeToLive: 1e6 });
    void (await connection.consume('empty')).receive({ timeout: 1e6 });
    await broker.settle();
    assert.deepEqual(process.getActiveResourcesInfo().filter((kind) => /Timeout|TCP/.test(kind)), []);
    console.log('done');`,
  ));

test('a log callback that throws or rejects disturbs neither kind of broker, and is reported once', (t) =>
  assertRunsCleanly(
    t,
    `import { startBroker } from 'millrace';
    import { startTestBroker } from 'millrace/testing';
    const [warnings, fallen] = [[], []];
    process.removeAllListeners('warning').on('warning', ({ message }) => warnings.push(message));
    console.error = (...parts) => fallen.push(parts.join(' '));
    const users = [{ username: 'ann', password: 'secret' }];
    for (const start of [(options) => startBroker({ ...options, dataDirectory: process.env.DATA }), startTestBroker]) {
      for (const log of [() => { throw new Error('thrown'); }, async () => { throw new Error('rejected'); }]) {
        const broker = await start({ log, users });
        const refused = () => assert.rejects(connect(broker.url, { username: 'ann', password: 'wrong' }));
        await Promise.all([refused(), refused()]);
        const connection = await connect(broker.url, users[0]);
        await connection.send('q', 'x');
        await connection.close();
        await broker.stop();
      }
    }
    await new Promise(setImmediate);
    assert.deepEqual(warnings, ['thrown', 'rejected', 'thrown', 'rejected'].map((how) => 'The log callback failed: ' + how));
    assert.ok(fallen.length >= 4, 'warnings go to standard error instead');
    console.log('done');`,
  ));
