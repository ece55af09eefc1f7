import { mkdirSync, renameSync, rmSync, statfsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { open } from 'lmdb';
import { messageOf, StartupError } from '../../model/errors.js';
import type { Log } from '../../model/log.js';
import { checkFormat, putFormat, type Records } from '../records/records.js';
import { loadLiveBytes } from '../records/working-set.js';
import { COMPACTING_FOLDER, DATA_FILE, hasStore, MARKER_FILE, syncFolder } from './files.js';
import { LmdbRecords, type Database } from './lmdb-records.js';
import { Marker } from './marker.js';
import { PageCheck } from './page-check.js';

const DRAFT_FOLDER = 'creating';

/** LMDB maps files that it has just made, which on a full disk ends the process with SIGBUS. */
const MIN_FREE_BYTES = 1024 * 1024;

type PageCount = 'treeBranchPageCount' | 'treeLeafPageCount' | 'overflowPages';

/** Runs each write transaction. */
export type Guard = <Result>(transaction: () => Result) => Result;

/** The files of one store, open and checked. */
export class Environment {
  private constructor(
    private readonly database: Database,
    readonly records: Records,
    readonly liveBytesAtOpening: number,
    private readonly dataFile: string,
    private readonly marker: Marker,
    private readonly guard: Guard,
    readonly check: PageCheck,
  ) {}

  /** Creates the store if the folder has none. Whatever stands in the way is reported as a `StartupError`. */
  static async open(
    folder: string,
    guard: Guard = (transaction) => transaction(),
    log: Log = () => {},
  ): Promise<Environment> {
    const dataFile = join(folder, DATA_FILE);
    const markerFile = join(folder, MARKER_FILE);
    let database: Database | undefined;
    try {
      mkdirSync(folder, { recursive: true });
      rmSync(join(folder, COMPACTING_FOLDER), { recursive: true, force: true });
      checkFreeSpace(folder);
      if (!hasStore(folder)) await create(folder, guard);
      const check = new PageCheck(folder, log);
      database = openDatabase(folder);
      const records = new LmdbRecords(database);
      checkFormat(records, DATA_FILE);
      const liveBytes = loadLiveBytes(records);
      const marker = new Marker(markerFile, statSync(dataFile).size);
      syncFolder(folder);
      return new Environment(database, records, liveBytes, dataFile, marker, guard, check);
    } catch (error) {
      await database?.close();
      throw new StartupError(`The store in ${folder} cannot be opened: ${messageOf(error)}`, { cause: error });
    }
  }

  /** When it returns, the changes are on disk. When it throws, none was made. */
  transact<Result>(change: () => Result): Result {
    const result = this.guard(() => this.database.transactionSync(change));
    try {
      this.marker.update(statSync(this.dataFile).size);
    } catch {
      // The commit stands, and must not be reported as failed. The marker's older figure is still true.
    }
    return result;
  }

  /** The size of the pages that hold records. */
  get bytesInUse(): number {
    // The package declares no fields for its statistics.
    const stats = this.database.getStats() as Record<PageCount | 'pageSize', number>;
    return (stats.treeBranchPageCount + stats.treeLeafPageCount + stats.overflowPages) * stats.pageSize;
  }

  /** Writes a data file without free pages into an empty folder. */
  copyCompactly(folder: string): Promise<void> {
    return this.database.backup(folder, true);
  }

  async close(): Promise<void> {
    await this.database.close();
    this.check.end();
    this.marker.close();
  }
}

function openDatabase(folder: string): Database {
  // With overlapping sync, a commit whose sync failed would stay visible.
  return open({ path: folder, noSubdir: false, overlappingSync: false, encoding: 'binary', keyEncoding: 'binary' });
}

/** The data file gets its name only once it is whole, so a crash in here leaves a folder without a store. */
async function create(folder: string, guard: Guard): Promise<void> {
  const draftFolder = join(folder, DRAFT_FOLDER);
  rmSync(draftFolder, { recursive: true, force: true });
  const draft = openDatabase(draftFolder);
  try {
    guard(() => draft.transactionSync(() => putFormat(new LmdbRecords(draft))));
  } finally {
    await draft.close();
  }
  renameSync(join(draftFolder, DATA_FILE), join(folder, DATA_FILE));
  rmSync(draftFolder, { recursive: true });
  syncFolder(folder);
  syncFolder(dirname(folder));
}

function checkFreeSpace(folder: string): void {
  const { bavail, bsize } = statfsSync(folder);
  if (bavail * bsize < MIN_FREE_BYTES) {
    throw new Error(`its disk has ${bavail * bsize} bytes free, and it needs at least ${MIN_FREE_BYTES}`);
  }
}
