import type { QueryResultRow } from 'pg';
import type { DatabaseSettings } from '../../model/settings/database-settings.js';
import type { Log } from '../../model/support/log.js';
import { isTransient, OutageLog, describeDatabaseError } from './errors.js';
import { HOLDS_LEASE, RETRY_MS, type Lease } from './lease.js';
import type { Statement } from './postgres-connection.js';
import { COMMIT, ReconnectingConnection, OWN_TERM } from './reconnecting-connection.js';

/** The tries for one operation while the database is reachable. Each try doubles the timeout. */
const MAX_TRIES = 8;
/** Work is given the length of the lease, and time for its bytes at this rate. */
const SLOWEST_BYTES_PER_MS = 2000;
const LOAD_TIMEOUT_MS = 600_000;

/** Locks the row until the commit, so a new lease holder waits for this transaction and sees its writes. */
const PASS_FENCE = `
  UPDATE millrace_store SET attempt = $1, applied = $1
  WHERE term = ${OWN_TERM} AND attempt < $1 AND applied = $2 AND ${HOLDS_LEASE}`;

/**
 * Waits for an attempt in progress, and shuts out an attempt that has yet to arrive. As a commit, this statement also
 * waits until the replicas have the state that it reads.
 */
const SETTLE = `
  UPDATE millrace_store SET attempt = greatest(attempt, $1) WHERE term = ${OWN_TERM} AND ${HOLDS_LEASE}
  RETURNING applied`;

const STILL_CURRENT = `SELECT FROM millrace_store WHERE term = ${OWN_TERM} AND applied = $1`;

/** Guards each write statement, since writes are sent before the fence's result is known. $1 is the attempt. */
export const HAS_PASSED_FENCE = `EXISTS (SELECT FROM millrace_store WHERE term = ${OWN_TERM} AND applied = $1)`;

/** `values` omits $1, which is the attempt number. */
export interface FencedWrite {
  readonly text: string;
  readonly values: readonly unknown[];
}

/**
 * Reads and writes for the lease holder. Each write attempt records its number in `millrace_store`, so its outcome can
 * be looked up if the response is lost. Once the lease is lost, every call rejects with a `StoreLostError`.
 */
export class FencedSession {
  private readonly database: ReconnectingConnection;
  private readonly outage: OutageLog;
  private lastAttempt = 0;
  private applied = 0;

  constructor(
    private readonly lease: Lease,
    private readonly settings: DatabaseSettings,
    log: Log,
  ) {
    this.database = new ReconnectingConnection(settings, lease.term, 'store');
    this.outage = new OutageLog(log, 'The store is waiting for the database', 'The store has the database again');
    lease.ended.addEventListener('abort', () => this.database.close());
  }

  /** The rows reflect this session's last write. */
  async read<Row extends QueryResultRow>(query: Statement, expectedBytes: number): Promise<Row[]> {
    let rows: Row[] = [];
    await this.runWithRetries(expectedBytes, MAX_TRIES, async (_, timeoutMs) => {
      const statements = [query, { text: STILL_CURRENT, values: [this.applied] }];
      const [found, current] = await this.database.transact<Row>(statements, timeoutMs);
      rows = found?.rows ?? [];
      return current?.rowCount === 1;
    });
    return rows;
  }

  /** Applies the writes once, in one transaction. Any rejection but a `StoreLostError` means they never apply. */
  write(writes: readonly FencedWrite[], bytes: number): Promise<void> {
    return this.runWithRetries(bytes, MAX_TRIES, async (attempt, timeoutMs) => {
      const statements = [this.fence(attempt), ...writes.map((write) => numbered(write, attempt))];
      const [fence] = await this.database.transact(statements, timeoutMs);
      if (fence?.rowCount === 1) this.applied = attempt;
      return this.applied === attempt;
    });
  }

  /** Like `write`, but replaces the whole store. The writes are streamed, so they are tried only once. */
  replaceAll(writes: AsyncIterable<FencedWrite> | Iterable<FencedWrite>): Promise<void> {
    return this.runWithRetries(0, 1, async (attempt, timeoutMs) => {
      const connection = await this.database.connect(timeoutMs);
      const [, fence] = await connection.query([this.database.begin(LOAD_TIMEOUT_MS), this.fence(attempt)], timeoutMs);
      if (fence?.rowCount !== 1) return false;
      await connection.query([{ text: 'TRUNCATE millrace_records' }], LOAD_TIMEOUT_MS);
      for await (const write of writes) await connection.query([numbered(write, attempt)], LOAD_TIMEOUT_MS);
      await connection.query([COMMIT], LOAD_TIMEOUT_MS);
      this.applied = attempt;
      return true;
    });
  }

  private fence(attempt: number): Statement {
    return { text: PASS_FENCE, values: [attempt, this.applied] };
  }

  /** `work` returns whether it passed the fence. */
  private async runWithRetries(
    bytes: number,
    maxTries: number,
    work: (attempt: number, timeoutMs: number) => Promise<boolean>,
  ): Promise<void> {
    const firstTimeoutMs = this.settings.leaseMs + bytes / SLOWEST_BYTES_PER_MS;
    for (let tries = 1; ; tries++) {
      this.lease.check();
      const attempt = ++this.lastAttempt;
      let failure: unknown = new Error('the fence has turned it away');
      try {
        if (await work(attempt, firstTimeoutMs * 2 ** (tries - 1))) break;
      } catch (error) {
        failure = error;
      }
      this.lease.check();
      if (isTransient(failure) && tries < maxTries) this.outage.failed(failure);
      // The connection may still be inside the failed transaction.
      this.database.interrupt();
      if (await this.wasApplied(attempt)) break;
      if (!isTransient(failure) || tries === maxTries) throw failure;
    }
    this.lease.check();
    this.outage.succeeded();
  }

  private async wasApplied(attempt: number): Promise<boolean> {
    const applied = await this.settle();
    if (applied === null) this.lease.markLost('the database says that its lease has ended');
    else if (applied === attempt) this.applied = attempt;
    else if (applied !== this.applied) {
      this.lease.markLost(
        'the database has lost commits that it had confirmed, as when a replica that lags is promoted',
      );
    }
    this.lease.check();
    return applied === attempt;
  }

  /** The number of the last attempt that was applied, or null if the lease is lost. */
  private async settle(): Promise<number | null> {
    const { leaseMs } = this.settings;
    const giveUpAt = performance.now() + leaseMs;
    for (;;) {
      try {
        const settle = { text: SETTLE, values: [this.lastAttempt] };
        const [settled] = await this.database.transact<{ applied: string }>([settle], leaseMs / 2);
        const row = settled?.rows[0];
        return row === undefined ? null : Number(row.applied);
      } catch (error) {
        // The lease's own connection may still work, so give up the lease to let another broker try.
        if (performance.now() > giveUpAt)
          this.lease.markLost(`its store is out of reach: ${describeDatabaseError(error)}`);
        this.lease.check();
        this.outage.failed(error);
        await this.lease.pause(RETRY_MS);
      }
    }
  }
}

function numbered({ text, values }: FencedWrite, attempt: number): Statement {
  return { text, values: [attempt, ...values] };
}
