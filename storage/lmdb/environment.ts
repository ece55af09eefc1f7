import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statfsSync,
  statSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { open } from 'lmdb';
import { messageOf, StartupError } from '../../model/errors.js';
import { checkFormat, putFormat, type Records } from '../records/records.js';
import { loadLiveBytes } from '../records/working-set.js';
import { DATA_FILE, MARKER_FILE } from './files.js';
import { LmdbRecords, type Database } from './lmdb-records.js';
import { Marker } from './marker.js';

const DRAFT_FOLDER = 'creating';

/** LMDB maps files that it has just made, which on a full disk ends the process with SIGBUS. */
const MIN_FREE_BYTES = 1024 * 1024;
/** Two meta pages and one of records, at the smallest page size in use. */
const MIN_DATA_BYTES = 3 * 4096;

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
  ) {}

  /** Creates the store if the folder has none. Whatever stands in the way is reported as a `StartupError`. */
  static async open(folder: string, guard: Guard): Promise<Environment> {
    const dataFile = join(folder, DATA_FILE);
    const markerFile = join(folder, MARKER_FILE);
    let database: Database | undefined;
    try {
      mkdirSync(folder, { recursive: true });
      checkFreeSpace(folder);
      if (!existsSync(dataFile) && !existsSync(markerFile)) await create(folder, guard);
      const dataBytes = sizeOfDataFile(dataFile);
      database = openDatabase(folder);
      checkLength(database, dataBytes, Marker.readDataBytes(markerFile));
      const records = new LmdbRecords(database);
      checkFormat(records, DATA_FILE);
      const liveBytes = loadLiveBytes(records);
      const marker = new Marker(markerFile, dataBytes);
      syncFolder(folder);
      return new Environment(database, records, liveBytes, dataFile, marker, guard);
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

  async close(): Promise<void> {
    await this.database.close();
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

function sizeOfDataFile(dataFile: string): number {
  const size = statSync(dataFile, { throwIfNoEntry: false })?.size;
  if (size === undefined) {
    throw new Error(`${DATA_FILE} is missing; restore it, or delete the folder to start with no messages`);
  }
  if (size < MIN_DATA_BYTES) throw truncated(size);
  return size;
}

/**
 * Reading a page beyond the end of the file would end the process. But a sound file, too, can end before LMDB's last
 * page, since a page that is taken and freed within one transaction is never written. The marker tells the two apart.
 */
function checkLength(database: Database, dataBytes: number, markedBytes: number | null): void {
  // The package declares no fields for its statistics.
  const { lastPageNumber, pageSize } = database.getStats() as { lastPageNumber: number; pageSize: number };
  const expectedBytes = Math.min((lastPageNumber + 1) * pageSize, markedBytes ?? Infinity);
  if (dataBytes < expectedBytes) throw truncated(dataBytes);
}

function truncated(dataBytes: number): Error {
  return new Error(`${DATA_FILE} has been truncated to ${dataBytes} bytes; restore it from a backup`);
}

/** Makes the names in a folder survive a power cut. Windows has no such call. */
function syncFolder(folder: string): void {
  if (process.platform === 'win32') return;
  const handle = openSync(folder, 'r');
  try {
    fsyncSync(handle);
  } finally {
    closeSync(handle);
  }
}
