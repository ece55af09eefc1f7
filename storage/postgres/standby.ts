import type { Log } from '../../model/support/log.js';
import { isStartingUp, OutageLog } from './errors.js';
import { RETRY_MS, type Lease, type LeaseRow } from './lease.js';
import { checkVersion, prepareTables, type TableCreationOptions } from './tables.js';

/** The longest that a released lease goes unnoticed. */
const POLL_MS = 200;

/** Used at startup. Waits only for a server that is starting; any other error is for the operator to fix. */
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
  /** True once the holder is seen to renew or release the lease. Until then the holder may be dead. */
  readonly isAlive: boolean;
}

/**
 * Waits through any outage until the lease is acquired. Calls `onOtherHolder` for each poll that finds another holder.
 */
export async function waitForLease(
  lease: Lease,
  log: Log,
  onOtherHolder: (otherHolder: LeaseHolder) => void,
): Promise<void> {
  const outage = new OutageLog(log, 'The database cannot be asked for the lease', 'The database answers again');
  let before: LeaseRow | undefined;
  for (;;) {
    lease.ended.throwIfAborted();
    let row: LeaseRow | undefined;
    try {
      row = await lease.readRow();
    } catch (error) {
      await pauseAfterError(error);
      continue;
    }
    outage.succeeded();
    checkVersion(row);
    const isAlive = before !== undefined && before.expires !== row.expires;
    if (row.term !== lease.term && (row.remainingMs > 0 || isAlive)) onOtherHolder({ holder: row.holder, isAlive });
    before = row;
    if (await lease.tryAcquire(row).catch(pauseAfterError)) return;
    await lease.pause(Math.min(POLL_MS, Math.max(row.remainingMs, 1)));
  }

  async function pauseAfterError(error: unknown): Promise<false> {
    if (!lease.ended.aborted) outage.failed(error);
    await lease.pause(RETRY_MS);
    return false;
  }
}
