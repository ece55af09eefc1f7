import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../package/root.js';
import { WatchedProcess } from '../support/broker-process.js';
import { serverForFile } from './support.js';

const SUITES = ['Durability', 'DurableSubscribers', 'Failover', 'StompExtensions', 'Scheduler', 'XaTransactions'];

const server = await serverForFile();

test("the suites for ActiveMQ's Java client pass, each on an empty database", async (t) => {
  const env = { POSTGRES_URL: server.url('', server.port, 'admin'), PSQL: server.program('psql') };
  const runner = join(ROOT, 'tests', 'interop', 'run');
  const run = new WatchedProcess(t, ['bash', runner, '--against', 'postgres', ...SUITES], { env });
  assert.equal((await run.exited).code, 0, `${run.stdout}\n${run.stderr}`);
  t.diagnostic(run.lines.at(-1) ?? '');

  const databases = await server.query('postgres', "SELECT datname FROM pg_database WHERE datname LIKE 'suite%'");
  assert.ok(databases.length >= SUITES.length);
  for (const { datname } of databases) {
    const [{ count }] = await server.query(datname, 'SELECT count(*)::integer FROM millrace_records');
    assert.ok(count > 1, 'each broker has written to its database');
  }
});
