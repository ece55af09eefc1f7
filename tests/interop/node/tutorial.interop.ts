import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startBrokerWithAdmin } from '../../cli/support.js';
import { codeBlocksOf, commandOf, runCommand } from '../../package/manual.js';
import { ROOT } from '../../package/root.js';
import { temporaryFolder, WatchedProcess } from '../../support/broker-process.js';
import { outputOf } from './support.js';

const PAGE = 'docs/tutorial.md';

test('the steps of docs/tutorial.md do what it says', async (t) => {
  const { broker, at, url } = await startBrokerWithAdmin(t, { workers: 1 });
  const programsIn = (language: string) =>
    codeBlocksOf(PAGE, language).map((code) => code.replace('tcp://127.0.0.1:61616', url));
  const startNode = (code: string) =>
    new WatchedProcess(t, [process.execPath, '--input-type=module', '--eval', code], { cwd: ROOT });

  const cwd = temporaryFolder(t);
  writeFileSync(join(cwd, 'Send.java'), programsIn('java').join(''));
  const env = { ACTIVEMQ_HOME: '/usr/share/activemq' };
  await outputOf(new WatchedProcess(t, ['bash', '-c', commandOf(PAGE, 'java')], { cwd, env }));

  const [send = '', consume = ''] = programsIn('js');
  await outputOf(startNode(send));
  const consumer = startNode(consume);
  await consumer.waitForLine('Order 1');
  const diagnosis = await runCommand(t, commandOf(PAGE, 'millrace why'), at);
  assert.equal(diagnosis.replaceAll(/"ID:[^"]+"/g, '"ID:…"'), codeBlocksOf(PAGE, 'text').join('').trim());
  await consumer.stop('SIGINT');

  await broker.stop('SIGKILL');
  const restarted = await startBrokerWithAdmin(t, { workers: 1, folder: broker.folder });
  assert.match(await runCommand(t, commandOf(PAGE, 'millrace browse'), restarted.at), /Order 2/);
  assert.equal(await runCommand(t, commandOf(PAGE, 'millrace receive'), ['--url', restarted.url]), 'Order 2');
});
