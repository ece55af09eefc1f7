import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import ts from 'typescript';
import { codeBlocksOf } from '../package/manual.js';
import { ROOT } from '../package/root.js';
import { startBrokerProcess, WatchedProcess } from '../support/broker-process.js';
import { open, FaultProxy } from './support.js';

const README_URL = 'tcp://127.0.0.1:61616';

function start(t: TestContext, example: string, url: string) {
  const file = join(ROOT, 'dist', 'examples', `${example}.js`);
  return new WatchedProcess(t, [process.execPath, file], { env: { BROKER_URL: url } });
}

/** The program has to exit by itself, which it can only do with no handle left open. */
async function outputOf(program: WatchedProcess) {
  assert.deepEqual([(await program.exited).code, program.stderr], [0, '']);
  return program.lines;
}

test('the examples', async (t) => {
  const { openwirePort } = await startBrokerProcess(t, { workers: 1 });
  const url = `tcp://127.0.0.1:${openwirePort}`;

  await t.test('work queue', async (t) => {
    const done = [1, 2, 3, 4, 5, 6].map((id) => `job ${id} done at attempt ${id === 3 ? 2 : 1}`);
    assert.deepEqual((await outputOf(start(t, 'work-queue', url))).toSorted(), ['handler-failed', ...done]);
  });

  await t.test('publish and subscribe', async (t) => {
    const lines = await outputOf(start(t, 'publish-subscribe', url));
    assert.deepEqual(lines, ['alert: coffee', 'archive: tea', 'archive: coffee']);
  });

  await t.test('request and reply', async (t) => {
    assert.deepEqual(await outputOf(start(t, 'request-reply', url)), ['1 + 2 + 3 = 6']);
  });

  await t.test('ordered failover worker', { skip: process.platform === 'win32' && 'needs SIGINT' }, async (t) => {
    const relay = await FaultProxy.start(t, openwirePort);
    const worker = start(t, 'ordered-failover-worker', relay.url);
    await worker.waitForLine('booked the opening balance');
    relay.cut();
    await worker.waitForLine('connected again');
    await (await open(t, url)).send('example.ledger', 'a payment');
    await worker.waitForLine('booked a payment');
    await worker.stop('SIGINT');
    assert.deepEqual(await outputOf(worker), [
      'booked the opening balance',
      'waiting for a broker',
      'connected again',
      'booked a payment',
    ]);
  });

  await t.test("the README's client", async (t) => {
    const [code = '', ...others] = codeBlocksOf('README.md').filter((block) => block.includes(README_URL));
    assert.deepEqual(others, []);
    const compilerOptions = { module: ts.ModuleKind.ESNext, target: ts.ScriptTarget.ES2022 };
    const { outputText } = ts.transpileModule(code.replaceAll(README_URL, url), { compilerOptions });
    const program = new WatchedProcess(t, [process.execPath, '--input-type=module', '-e', outputText], { cwd: ROOT });
    assert.deepEqual(await outputOf(program), ['{ id: 7 } north']);
  });
});
