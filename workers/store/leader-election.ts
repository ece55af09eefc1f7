import type { DatabaseSettings } from '../../model/settings/database-settings.js';
import type { Log } from '../../model/support/log.js';
import type { PostgresStore } from '../../storage/postgres/postgres-store.js';
import type { LeaseHolder } from '../../storage/postgres/standby.js';
import { StoreLostError } from '../../storage/store.js';
import { setLeaseDeadline, type LeaseDeadline } from './lease-deadline.js';

export interface SharedStoreOptions {
  readonly database: DatabaseSettings;
  readonly deadline: LeaseDeadline;
  /** Erases the store, in the first term only. */
  readonly erase: boolean;
  readonly mustExist: boolean;
}

/** Runs on the store thread. It acquires the lease for each term, and waits as a standby between terms. */
export class LeaderElection {
  private current: PostgresStore | null = null;
  private isWaiting = false;
  private isStopped = false;

  constructor(private readonly log: Log) {}

  /** Resolves, with the reason, when the latest term ends. */
  get lost(): Promise<string> {
    return this.current?.lost ?? Promise.resolve('it has had no lease');
  }

  /** Resolves once the lease is acquired, or to null after `stopWaiting`. Rejects with a `StartupError`. */
  async becomeActive({ database, deadline, erase, mustExist }: SharedStoreOptions): Promise<PostgresStore | null> {
    const { PostgresStore } = await import('../../storage/postgres/postgres-store.js');
    for (;;) {
      await this.current?.close();
      if (this.isStopped) return null;
      const isStart = this.current === null;
      const store = new PostgresStore(database, {
        log: this.log,
        isStart,
        mustExist,
        erase: erase && isStart,
        onStandby: this.standbyLog(),
        onDeadline: (time) => setLeaseDeadline(deadline, time),
      });
      this.current = store;
      if (await this.open(store)) return store;
    }
  }

  /** Ends the wait for the lease. A term that has already begun continues. */
  stopWaiting(): void {
    this.isStopped = true;
    if (this.isWaiting) void this.current?.close();
  }

  private async open(store: PostgresStore): Promise<boolean> {
    this.isWaiting = true;
    try {
      await store.open();
      this.log('info', 'Millrace has the lease, and is the active broker', { role: 'active' });
      return true;
    } catch (error) {
      await store.close();
      if (!(error instanceof StoreLostError)) throw error;
      if (!this.isStopped) this.log('warn', `Millrace has not become active, since ${error.message}`);
      return false;
    } finally {
      this.isWaiting = false;
    }
  }

  private standbyLog(): (leaseHolder: LeaseHolder) => void {
    let loggedHolder: string | null = null;
    return ({ holder }) => {
      if (holder !== loggedHolder)
        this.log('info', 'Millrace is a standby, and waits for the lease', { role: 'standby', holder });
      loggedHolder = holder;
    };
  }
}
