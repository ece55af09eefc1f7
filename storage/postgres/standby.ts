import type { Log } from '../../model/support/log.js';
import { isStartingUp, OutageLog } from './errors.js';
import { RETRY_MS, type Lease, type LeaseRow } from './lease.js';
import { checkVersion, prepareTables, type TableCreationOptions } from './tables.js';

/** How long a lease that was released can lie unnoticed. */
const POLL_MS = 200;

/** For a broker's start, where anything but a server that is itself starting is the operator's to put right. */
export async function waitForDatabase(lease: Lease, log: Log, creation: TableCreationOptions): Promise<void> {
  const outage = new OutageLog(log, 'Waiting for the database', 'The database is up');
  for (;;) {
    try {
      await prepareTables(lease.connection, log, creation);
      return outage.succeeded();
    } catch (error) {
      lease.ended.throwIfAborted();
      if (!isStartingUp(error)) throw error;
      outage.failed(error);
      await lease.pause(POLL_MS);
    }
  }
}

export interface LeaseHolder {
  readonly holder: string;
  /** It has been seen to renew or release the lease. Until then it may be a broker that has died. */
  readonly isAlive: boolean;
}

/** Waits through any outage until the lease is had. `onRival` hears of each look that finds it in other hands. */
export async function waitForLease(lease: Lease, log: Log, onOtherHolder: (rival: LeaseHolder) => void): Promise<void> {
  const outage = new OutageLog(log, 'The database cannot be asked for the lease', 'The database answers again');
  let before: LeaseRow | undefined;
  for (;;) {
    lease.ended.throwIfAborted();
    let row: LeaseRow | undefined;
    try {
      row = await lease.readRow();
    } catch (error) {
      await sitOut(error);
      continue;
    }
    outage.succeeded();
    checkVersion(row);
    const isAlive = before !== undefined && before.expires !== row.expires;
    if (row.term !== lease.term && (row.remainingMs > 0 || isAlive)) onOtherHolder({ holder: row.holder, isAlive });
    before = row;
    if (await lease.tryAcquire(row).catch(sitOut)) return;
    await lease.pause(Math.min(POLL_MS, Math.max(row.remainingMs, 1)));
  }

  async function sitOut(error: unknown): Promise<false> {
    if (!lease.ended.aborted) outage.failed(error);
    await lease.pause(RETRY_MS);
    return false;
  }
}
