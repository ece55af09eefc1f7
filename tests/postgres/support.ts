import { after, type TestContext } from 'node:test';
import { parseDatabaseUrl } from '../../config/database-url.js';
import type { DatabaseSettings } from '../../model/database-settings.js';
import { PostgresStore, type TermOptions } from '../../storage/postgres/postgres-store.js';
import { cleanUp } from '../support/broker-process.js';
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

type StoreOptions = Partial<TermOptions> & { leaseMs?: number };

/** It has yet to be opened, and is closed when the test ends. */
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
