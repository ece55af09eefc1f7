import { test } from 'node:test';
import { codeBlocksOf, commandOf, startCommand } from '../package/manual.js';
import { READY, temporaryFolder, writeConfiguration } from '../support/broker-process.js';
import { LONG_LEASE_MS, serverForFile } from './support.js';

const PAGE = 'docs/guides/high-availability.md';

const server = await serverForFile();

test('the set-up in docs/guides/high-availability.md gives a standby that takes over', async (t) => {
  for (const statement of codeBlocksOf(PAGE, 'sql').join('').trim().split('\n'))
    await server.query('postgres', statement);
  const url = commandOf(PAGE, 'export MILLRACE_STORE=')
    .replace('export MILLRACE_STORE=', '')
    .replace('db.example:5432', `127.0.0.1:${server.port}`);
  const start = () => {
    const folder = temporaryFolder(t);
    const command = commandOf(PAGE, 'millrace start').replace('activemq.xml', writeConfiguration(folder));
    return startCommand(t, command, ['--store', url, '--data', folder, '--workers=1', `--lease=${LONG_LEASE_MS}`]);
  };

  const active = start();
  await active.waitForLine(READY);
  const standby = start();
  await standby.waitForLine('is a standby');
  await active.stop();
  await standby.waitForLine(READY);
});
