import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DatabaseSettings } from '../../model/settings/database-settings.js';
import type { Log } from '../../model/support/log.js';
import { StoreLostError } from '../store.js';
import { OutageLog } from './errors.js';
import {
  TERMINATE_STALE_SESSIONS,
  ReconnectingConnection,
  OWN_TERM,
  sessionPrefixOf,
} from './reconnecting-connection.js';
import { TABLES_VERSION } from './tables.js';

const RENEWALS_PER_LEASE = 8;
export const RETRY_MS = 100;
/** A stop waits no longer for a database that does not answer. */
const MAX_RELEASE_MS = 2000;

export const HOLDS_LEASE = `EXISTS (SELECT FROM millrace_lease WHERE term = ${OWN_TERM} AND expires > clock_timestamp())`;

const NEW_EXPIRY = "clock_timestamp() + $1 * interval '1 millisecond'";
const READ_LEASE = `
  SELECT version, lease.term, holder, expires::text,
    extract(epoch FROM expires - clock_timestamp())::float8 * 1000 AS "remainingMs"
  FROM millrace_lease AS lease, millrace_store`;
const ACQUIRE = `
  UPDATE millrace_lease SET term = ${OWN_TERM}, holder = $2, expires = ${NEW_EXPIRY}
  WHERE expires <= clock_timestamp() OR term = ${OWN_TERM}`;
/** Waits for any commit in progress by the previous holder, then fences out its later commits and older releases. */
const MOVE_FENCE = `
  UPDATE millrace_store SET term = ${OWN_TERM}, attempt = 0, applied = 0, version = GREATEST(version, ${TABLES_VERSION})
  WHERE term <> ${OWN_TERM} AND EXISTS (SELECT FROM millrace_lease WHERE term = ${OWN_TERM})`;
const RENEW = `UPDATE millrace_lease SET expires = ${NEW_EXPIRY} WHERE term = ${OWN_TERM} AND expires > clock_timestamp()`;
const RELEASE = `UPDATE millrace_lease SET term = '', expires = clock_timestamp() WHERE term = ${OWN_TERM}`;

/** The lease as the database has it. */
export interface LeaseRow {
  readonly version: number;
  readonly term: string;
  readonly holder: string;
  readonly expires: string;
  readonly remainingMs: number;
}

/**
 * One broker's attempt to acquire the lease, and then its term as the holder. The database's clock decides who has the
 * lease. The holder also times the lease from before its request, so it stops before another broker can take over.
 */
export class Lease {
  /** Random, because a database that has gone back in time would give out a number twice. */
  readonly term = randomUUID();
  readonly connection: ReconnectingConnection;
  private readonly ending = new AbortController();
  /** Aborted with a `StoreLostError` when the term ends. */
  readonly ended: AbortSignal = this.ending.signal;
  /** By `process.hrtime.bigint`, on which all threads agree. */
  private deadline = 0n;
  private expiry: NodeJS.Timeout | undefined;
  private renewing: Promise<void> = Promise.resolve();
  private mayBeHolder = false;

  constructor(
    private readonly settings: DatabaseSettings,
    private readonly log: Log,
    private readonly onDeadline: (deadline: bigint) => void,
  ) {
    this.connection = new ReconnectingConnection(settings, this.term, 'lease');
  }

  async readRow(): Promise<LeaseRow | undefined> {
    const [found] = await this.connection.transact<LeaseRow>([{ text: READ_LEASE }], this.settings.leaseMs / 2);
    return found?.rows[0];
  }

  /** Returns whether the lease was acquired. If so, the lease is renewed until lost or released. */
  async tryAcquire(last: LeaseRow): Promise<boolean> {
    if (last.remainingMs > 0 && last.term !== this.term) return false;
    const { leaseMs, holder } = this.settings;
    const statements = [
      { text: TERMINATE_STALE_SESSIONS, values: [sessionPrefixOf(last.term)] },
      { text: ACQUIRE, values: [leaseMs, holder ?? `${hostname()}, process ${process.pid}`] },
      { text: MOVE_FENCE },
    ];
    const askedAt = process.hrtime.bigint();
    this.mayBeHolder = true;
    const [, taken] = await this.connection.transact(statements, leaseMs / 2);
    this.mayBeHolder = taken?.rowCount === 1;
    if (!this.mayBeHolder) return false;
    this.extendFrom(askedAt);
    this.renewing = this.keepRenewing();
    return true;
  }

  /** Throws a `StoreLostError` unless the lease is held. Reads the clock, since a paused process runs no timers. */
  check(): void {
    if (process.hrtime.bigint() >= this.deadline) this.expire();
    this.ended.throwIfAborted();
  }

  markLost(reason: string): void {
    if (this.ended.aborted) return;
    clearTimeout(this.expiry);
    this.onDeadline(0n);
    this.ending.abort(new StoreLostError(reason));
  }

  /** Lets another broker take over at once. If the database cannot be told, the lease runs out by itself. */
  async release(): Promise<void> {
    this.markLost('the store has been closed');
    const released = this.renewing.then(async () => {
      if (this.mayBeHolder) await this.connection.transact([{ text: RELEASE }], MAX_RELEASE_MS);
    });
    await Promise.race([released.catch(() => {}), sleep(MAX_RELEASE_MS, null, { ref: false })]);
    this.connection.close();
  }

  /** Ends early if the term does. */
  async pause(milliseconds: number): Promise<void> {
    await sleep(milliseconds, null, { signal: this.ended }).catch(() => {});
  }

  private async keepRenewing(): Promise<void> {
    const { leaseMs } = this.settings;
    const outage = new OutageLog(this.log, 'The lease cannot be renewed', 'The lease has been renewed after all');
    await this.pause(leaseMs / RENEWALS_PER_LEASE);
    while (!this.ended.aborted) {
      try {
        await this.renew();
        outage.succeeded();
        await this.pause(leaseMs / RENEWALS_PER_LEASE);
      } catch (error) {
        if (!this.ended.aborted) outage.failed(error);
        await this.pause(RETRY_MS);
      }
    }
  }

  private async renew(): Promise<void> {
    const { leaseMs } = this.settings;
    const askedAt = process.hrtime.bigint();
    const [renewed] = await this.connection.transact([{ text: RENEW, values: [leaseMs] }], leaseMs / 2);
    if (renewed?.rowCount !== 1) this.markLost('the database says that its lease has ended');
    this.check();
    this.extendFrom(askedAt);
  }

  private extendFrom(askedAt: bigint): void {
    if (this.ended.aborted) return;
    this.deadline = askedAt + BigInt(this.settings.leaseMs) * 1_000_000n;
    this.onDeadline(this.deadline);
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => this.expire(), Number(this.deadline - process.hrtime.bigint()) / 1e6);
  }

  private expire(): void {
    this.markLost(`its lease of ${this.settings.leaseMs} ms has run out`);
  }
}
