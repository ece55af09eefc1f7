import type { QueryResultRow } from 'pg';
import type { DatabaseSettings } from '../../model/settings/database-settings.js';
import type { Log } from '../../model/support/log.js';
import { isTransient, OutageLog, describeDatabaseError } from './errors.js';
import { HOLDS_LEASE, RETRY_MS, type Lease } from './lease.js';
import type { Statement } from './postgres-connection.js';
import { COMMIT, ReconnectingConnection, OWN_TERM } from './reconnecting-connection.js';

/** Of one piece of work, while the database otherwise answers. Each is given twice the time of the last. */
const MAX_TRIES = 8;
/** Work is given the length of the lease, and time for its bytes at this rate. */
const SLOWEST_BYTES_PER_MS = 2000;
const LOAD_TIMEOUT_MS = 600_000;

/** Locks the row until the commit, so a new holder of the lease waits for it and sees all that it wrote. */
const PASS_FENCE = `
  UPDATE millrace_store SET attempt = $1, applied = $1
  WHERE term = ${OWN_TERM} AND attempt < $1 AND applied = $2 AND ${HOLDS_LEASE}`;

/**
 * Waits for an attempt that is under way, and shuts out one that has yet to arrive. Being a commit, it also waits until
 * the replicas have whatever it finds.
 */
const SETTLE = `
  UPDATE millrace_store SET attempt = greatest(attempt, $1) WHERE term = ${OWN_TERM} AND ${HOLDS_LEASE}
  RETURNING applied`;

const STILL_CURRENT = `SELECT FROM millrace_store WHERE term = ${OWN_TERM} AND applied = $1`;

/** The condition of each statement that writes, whose $1 is the attempt. They are sent before the fence has answered. */
export const HAS_PASSED_FENCE = `EXISTS (SELECT FROM millrace_store WHERE term = ${OWN_TERM} AND applied = $1)`;

/** Its values lack the first, which is the number of the attempt. */
export interface FencedWrite {
  readonly text: string;
  readonly values: readonly unknown[];
}

/**
 * Reads and writes for the holder of the lease. Each attempt to write has a number, which it leaves in
 * `millrace_store`, so one whose answer was lost can be found out. Once the lease is lost, all rejects with a
 * `StoreLostError`.
 */
export class FencedSession {
  private readonly link: ReconnectingConnection;
  private readonly outage: OutageLog;
  private lastAttempt = 0;
  private applied = 0;

  constructor(
    private readonly lease: Lease,
    private readonly settings: DatabaseSettings,
    log: Log,
  ) {
    this.link = new ReconnectingConnection(settings, lease.term, 'store');
    this.outage = new OutageLog(log, 'The store is waiting for the database', 'The store has the database again');
    lease.ended.addEventListener('abort', () => this.link.close());
  }

  /** The rows are as this session's last write left them. */
  async read<Row extends QueryResultRow>(query: Statement, expectedBytes: number): Promise<Row[]> {
    let rows: Row[] = [];
    await this.persist(expectedBytes, MAX_TRIES, async (_, timeoutMs) => {
      const statements = [query, { text: STILL_CURRENT, values: [this.applied] }];
      const [found, current] = await this.link.transact<Row>(statements, timeoutMs);
      rows = found?.rows ?? [];
      return current?.rowCount === 1;
    });
    return rows;
  }

  /** Applies them once, in one transaction. Any rejection but a `StoreLostError` means that it never will be. */
  write(writes: readonly FencedWrite[], bytes: number): Promise<void> {
    return this.persist(bytes, MAX_TRIES, async (attempt, timeoutMs) => {
      const statements = [this.fence(attempt), ...writes.map((write) => numbered(write, attempt))];
      const [fence] = await this.link.transact(statements, timeoutMs);
      if (fence?.rowCount === 1) this.applied = attempt;
      return this.applied === attempt;
    });
  }

  /** As `write`, but in place of all that the store holds, and for more than memory can. So it is tried only once. */
  replaceAll(writes: AsyncIterable<FencedWrite> | Iterable<FencedWrite>): Promise<void> {
    return this.persist(0, 1, async (attempt, timeoutMs) => {
      const connection = await this.link.connect(timeoutMs);
      const [, fence] = await connection.query([this.link.begin(LOAD_TIMEOUT_MS), this.fence(attempt)], timeoutMs);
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

  /** `work` says whether the fence let it pass. */
  private async persist(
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
      // It may have been left inside its transaction.
      this.link.interrupt();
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
        const [settled] = await this.link.transact<{ applied: string }>([settle], leaseMs / 2);
        const row = settled?.rows[0];
        return row === undefined ? null : Number(row.applied);
      } catch (error) {
        // The lease has a connection of its own, which may be well. Another broker may do better.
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
