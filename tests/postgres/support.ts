import { after, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseDatabaseUrl } from '../../config/database/database-url.js';
import type { DatabaseSettings } from '../../model/settings/database-settings.js';
import { PostgresStore, type PostgresStoreOptions } from '../../storage/postgres/postgres-store.js';
import { BrokerProcess, cleanUp, READY, type BrokerOptions } from '../support/broker-process.js';
import { PostgresServer } from '../support/postgres-server.js';

/** For tests that are not about the lease, which must not run out on a busy machine. */
export const LONG_LEASE_MS = 60_000;

/** One server for the tests of a file. */
export async function serverForFile(settings?: Record<string, string>) {
  const server = await PostgresServer.start(settings);
  after(() => server.remove());
  return server;
}

export function settingsOf(url: string, leaseMs = LONG_LEASE_MS): DatabaseSettings {
  return { ...parseDatabaseUrl(url).address, leaseMs, holder: null };
}

type StoreOptions = Partial<PostgresStoreOptions> & { leaseMs?: number };

/** Returns an unopened store, which is closed when the test ends. */
export function newStore(t: TestContext, url: string, { leaseMs, ...options }: StoreOptions = {}) {
  const defaults = { log() {}, isStart: true, erase: false, onStandby() {}, onDeadline() {} };
  const store = new PostgresStore(settingsOf(url, leaseMs), { ...defaults, ...options });
  cleanUp(t, () => store.close());
  return store;
}

export async function openStore(t: TestContext, url: string, options?: StoreOptions) {
  const store = newStore(t, url, options);
  await store.open();
  return store;
}

/** Polls for a condition that has no event. The test file's watchdog bounds the wait. */
export async function until(holds: () => unknown) {
  while (!(await holds())) await sleep(25);
}

/** Whether the promise is still pending after all due callbacks have run. */
export function isPending(promise: Promise<unknown>) {
  return Promise.race([
    promise.then(
      () => false,
      () => false,
    ),
    sleep(0, true),
  ]);
}

/** Expires the lease in the database, while its holder still believes it is valid. */
export function endLease(server: PostgresServer, database: string) {
  return server.query(database, 'UPDATE millrace_lease SET expires = clock_timestamp()');
}

export interface NodeOptions extends BrokerOptions {
  leaseMs?: number | null;
}

/** Runs `millrace start` on a database, with HTTP, without waiting for the broker. A null lease means the default. */
export class BrokerNode extends BrokerProcess {
  constructor(t: TestContext, url: string, { leaseMs = LONG_LEASE_MS, ...options }: NodeOptions = {}) {
    const lease = leaseMs === null ? [] : ['--lease', String(leaseMs)];
    super(t, { workers: 2, env: { MILLRACE_STORE: url }, ...options, args: ['--admin', '127.0.0.1:0', ...lease] });
  }

  async statusOf(path: '/healthz' | '/readyz') {
    const { admin } = await this.waitForRecord('Serving HTTP on');
    const response = await fetch(new URL(path, String(admin)));
    await response.arrayBuffer();
    return response.status;
  }

  async active() {
    await this.waitForLine(READY);
    return this;
  }

  async standingBy() {
    await this.waitForLine('is a standby');
    return this;
  }
}
