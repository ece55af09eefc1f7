import type { DiskRoom } from '../../model/store/disk-room.js';
import { RefusedError } from '../../model/errors.js';
import type { JobPage, JobRequest } from '../../model/store/job-operations.js';
import type { Log } from '../../model/support/log.js';
import type { Catalog, Page, PageRequest, WriteBatch, WriteBatchResult } from '../../model/store/store-operations.js';
import { buildPage } from '../records/build-page.js';
import { applyWriteBatch } from '../records/apply-write-batch.js';
import { collectGarbage, hasGarbage } from '../records/garbage.js';
import { readCatalog } from '../records/read-catalog.js';
import { discardStaged, finishRemovals } from '../records/staging.js';
import { StoredJobs } from '../records/stored-jobs.js';
import { WorkingSet } from '../records/working-set.js';
import type { Store } from '../store.js';
import { LmdbEnvironment, type TransactionGuard } from './lmdb-environment.js';
import { takeSnapshot } from './snapshot.js';

/**
 * Opens the store in a folder that the caller has locked, creating it if there is none, or rejects with a
 * `StartupError`. Each call blocks until the disk has answered, so the store needs a thread of its own. That thread
 * must never be terminated inside a transaction, where it would hang for good; `guard` is there to see to that.
 */
export async function openLmdbStore(folder: string, guard?: TransactionGuard, log?: Log): Promise<Store> {
  return new LmdbStore(await LmdbEnvironment.open(folder, guard, log), folder);
}

class LmdbStore implements Store {
  liveBytes: number;
  private closed: Promise<void> | null = null;
  private copying: Promise<string> | null = null;

  constructor(
    private readonly environment: LmdbEnvironment,
    private readonly folder: string,
  ) {
    this.liveBytes = environment.liveBytesAtOpening;
  }

  async catalog(): Promise<Catalog> {
    while (this.transact(finishRemovals));
    return readCatalog(this.environment.records);
  }

  async commit(units: readonly WriteBatch[]): Promise<WriteBatchResult[]> {
    return this.transact((work) => units.map((unit) => applyWriteBatch(work, unit)));
  }

  async read(request: PageRequest): Promise<Page> {
    const lane = new WorkingSet(this.environment.records).backlogLane(request.backlog, request.lane);
    return buildPage(request, lane?.entries(request) ?? []);
  }

  async readJobs(request: JobRequest): Promise<JobPage> {
    return new StoredJobs(this.environment.records).read(request);
  }

  async runMaintenance(): Promise<boolean> {
    const { records, check } = this.environment;
    if (!check.isDone) {
      check.step();
      return true;
    }
    if (!hasGarbage(records)) return false;
    this.transact(collectGarbage);
    return hasGarbage(records);
  }

  async discardStaged(): Promise<boolean> {
    return this.transact(discardStaged);
  }

  measureRoom(tempBytes: number): DiskRoom {
    return this.environment.measureRoom(tempBytes);
  }

  async snapshot(): Promise<string> {
    if (this.closed) throw new RefusedError('gone', 'The broker is stopping');
    if (this.copying) throw new RefusedError('illegal-state', 'The store is being copied for another backup');
    this.copying = takeSnapshot(this.environment, this.folder);
    return this.copying.finally(() => (this.copying = null));
  }

  /** LMDB cannot give up a copy, and must not be closed under one. */
  close(): Promise<void> {
    return (this.closed ??= Promise.allSettled([this.copying]).then(() => this.environment.close()));
  }

  private transact<Result>(change: (work: WorkingSet) => Result): Result {
    const committed = this.environment.transact(() => {
      const work = new WorkingSet(this.environment.records);
      const result = change(work);
      return { result, liveBytes: work.save() };
    });
    this.liveBytes = committed.liveBytes;
    return committed.result;
  }
}
