import { describeDatabase, type DatabaseSettings } from '../../model/database-settings.js';
import type { JobPage, JobRequest } from '../../model/job-operations.js';
import type { Log } from '../../model/log.js';
import type { Catalog, Page, PageRequest, Unit, UnitResult } from '../../model/store-operations.js';
import { buildPage } from '../build-page.js';
import { applyUnit } from '../records/apply-unit.js';
import { collectGarbage, hasGarbage } from '../records/garbage.js';
import { keysOfKind, Kind } from '../records/keys.js';
import { readCatalog } from '../records/read-catalog.js';
import { checkFormat, FORMAT_VERSION, formatVersionOf, putFormat } from '../records/records.js';
import { discardStaged, finishRemovals } from '../records/staging.js';
import { StoredJobs } from '../records/stored-jobs.js';
import type { WholeStore } from '../records/whole-store.js';
import { loadLiveBytes, WorkingSet } from '../records/working-set.js';
import { StoreLostError, type Store } from '../store.js';
import { emptyStore } from './draft.js';
import { FencedSession, type Write } from './fenced-session.js';
import { Lease } from './lease.js';
import { forEachPaced } from './pace.js';
import { refusal } from './problems.js';
import { putsOf } from './record-table.js';
import { RemoteRecords, type Forecast } from './remote-records.js';
import { reachDatabase, waitForLease, type Rival } from './standby.js';
import { rowOf } from './stored-row.js';

const CATALOG: Forecast = {
  ranges: [Kind.entity, Kind.lane, Kind.branch, Kind.branchPart, Kind.branchMessage, Kind.removal].map(keysOfKind),
};

/** A record is longer than what a page counts of it, by its checksum, and a job by its id. */
const MESSAGE_OVERHEAD_BYTES = 8;
const JOB_OVERHEAD_BYTES = 256;

export interface TermOptions {
  readonly log: Log;
  /** At a broker's start the tables are made, and a database that cannot be used is an error. Later it is waited for. */
  readonly isStart: boolean;
  /** Refuses a database that has no tables, rather than make them. */
  readonly mustExist?: boolean;
  /** Empties the store, unless another broker is seen to be using it. */
  readonly erase: boolean;
  /** Called, again and again, while another broker has the lease. */
  onStandby(rival: Rival): void;
  /** Until when the lease is sure to be held, by `process.hrtime.bigint`; 0 once it is lost. */
  onDeadline(deadline: bigint): void;
}

/** The store in PostgreSQL, for one term of one broker. */
export class PostgresStore implements Store {
  liveBytes = 0;
  /** Resolves, with the reason, when the lease is lost or the store is closed. */
  readonly lost: Promise<string>;
  private readonly lease: Lease;
  private readonly session: FencedSession;
  private readonly records: RemoteRecords;
  private closed: Promise<void> | null = null;

  constructor(
    private readonly settings: DatabaseSettings,
    private readonly options: TermOptions,
  ) {
    this.lease = new Lease(settings, options.log, (deadline) => options.onDeadline(deadline));
    this.session = new FencedSession(this.lease, settings, options.log);
    this.records = new RemoteRecords(this.session);
    const { ended } = this.lease;
    this.lost = new Promise((resolve) =>
      ended.addEventListener('abort', () => resolve((ended.reason as StoreLostError).message)),
    );
  }

  /**
   * Resolves once this broker has the lease, however long that takes. Rejects with a `StartupError`, or with a
   * `StoreLostError` if the store is closed or the lease lost first. Either way it has to be closed.
   */
  async open(): Promise<void> {
    const { lease, settings, options } = this;
    try {
      if (options.isStart) {
        const store = describeDatabase(settings);
        await reachDatabase(lease, options.log, {
          mayCreate: !options.mustExist,
          onCreated: () => options.log('warn', `Created a new, empty store in ${store}`, { createdStore: store }),
        });
      }
      let isShared = false;
      await waitForLease(lease, options.log, (rival) => {
        isShared ||= rival.isAlive;
        options.onStandby(rival);
      });
      if (options.erase) await this.eraseUnless(isShared);
      this.liveBytes = await this.records.run((records) => {
        const liveBytes = loadLiveBytes(records);
        checkFormat(records, 'millrace_records');
        if (formatVersionOf(records) !== FORMAT_VERSION) putFormat(records);
        return liveBytes;
      });
    } catch (error) {
      throw error instanceof StoreLostError ? error : refusal(settings, error);
    }
  }

  async catalog(): Promise<Catalog> {
    // Unfinished removals are rare, so the look for them shares the catalog's round trip.
    const catalog = await this.records.run(
      (records) => (records.listKeys(keysOfKind(Kind.removal)).length > 0 ? null : readCatalog(records)),
      CATALOG,
    );
    if (catalog !== null) return catalog;
    while (await this.transact(finishRemovals));
    return this.records.run(readCatalog, CATALOG);
  }

  commit(units: readonly Unit[]): Promise<UnitResult[]> {
    return this.transact(async (work) => {
      const results: UnitResult[] = [];
      await forEachPaced(units, (unit) => results.push(applyUnit(work, unit)));
      return results;
    });
  }

  read(request: PageRequest): Promise<Page> {
    const { backlog, lane, maxMessages, maxBytes } = request;
    return this.records.run(
      (records) => buildPage(request, new WorkingSet(records).backlogLane(backlog, lane)?.entries(request) ?? []),
      pageOf(maxMessages, maxBytes, MESSAGE_OVERHEAD_BYTES),
    );
  }

  readJobs(request: JobRequest): Promise<JobPage> {
    const forecast = pageOf(request.maxJobs, request.maxBytes, JOB_OVERHEAD_BYTES);
    return this.records.run((records) => new StoredJobs(records).read(request), forecast);
  }

  tidy(): Promise<boolean> {
    return this.transact((work) => {
      collectGarbage(work);
      return hasGarbage(work.records);
    });
  }

  discardStaged(): Promise<boolean> {
    return this.transact(discardStaged);
  }

  /** In one transaction. Afterwards the store can only be closed. */
  replaceAll(whole: WholeStore): Promise<void> {
    return this.session.replaceAll(writesOf(whole));
  }

  close(): Promise<void> {
    return (this.closed ??= this.lease.release());
  }

  private async eraseUnless(isShared: boolean): Promise<void> {
    if (!isShared) return this.session.replaceAll(putsOf(emptyStore()));
    this.options.log(
      'warn',
      'deleteAllMessagesOnStartup is passed over, since another broker has been using the store',
    );
  }

  private async transact<Result>(change: (work: WorkingSet) => Result | Promise<Result>): Promise<Result> {
    const committed = await this.records.run(async (records) => {
      const work = new WorkingSet(records);
      const result = await change(work);
      return { result, liveBytes: work.save() };
    });
    this.liveBytes = committed.liveBytes;
    return committed.result;
  }
}

async function* writesOf(whole: WholeStore): AsyncGenerator<Write> {
  for await (const batch of whole) yield* putsOf(batch.map(rowOf));
}

function pageOf(records: number, bytes: number, overheadBytes: number): Forecast {
  return { page: { records, bytes: bytes + (records + 1) * overheadBytes } };
}
