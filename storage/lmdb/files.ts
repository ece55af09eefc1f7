import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fsyncSync,
  openSync,
  realpathSync,
  rmSync,
  statSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, StartupError } from '../../model/errors.js';

export const DATA_FILE = 'data.mdb';
/** Not there after a clean stop. */
export const JOURNAL_FILE = 'journal';
export const MARKER_FILE = 'store.marker';
/** There while a run has yet to check all of the data file. */
export const CHECKING_FILE = 'checking';
/** Release 0.1.0 kept its room for a full disk in this file. A start deletes it. */
export const BALLAST_FILE = 'ballast';
export const LOCK_FILE = 'lock.mdb';
export const COMPACTING_FOLDER = 'compacting';
export const SNAPSHOTS_FOLDER = 'snapshots';

export function hasStore(folder: string): boolean {
  return [DATA_FILE, JOURNAL_FILE, MARKER_FILE].some((name) => existsSync(join(folder, name)));
}

export function syncFile(path: string, flags: string = 'r+'): void {
  const handle = openSync(path, flags);
  try {
    fsyncSync(handle);
  } finally {
    closeSync(handle);
  }
}

/** Makes the names in a folder survive a power cut. Windows has no such call. */
export function syncFolder(folder: string): void {
  if (process.platform !== 'win32') syncFile(folder, 'r');
}

/** Makes a folder's own name survive a power cut, and those of the folders above it, whoever has made them. */
export function syncParents(folder: string): void {
  const { dev } = statSync(folder);
  for (let child = realpathSync(folder); child !== dirname(child); child = dirname(child)) {
    const parent = dirname(child);
    if (statSync(parent).dev !== dev) return;
    if (isOpenToUs(parent)) syncFolder(parent);
  }
}

/** A folder has to be read to be synced, and one that this user cannot write has no name of the broker's making. */
function isOpenToUs(folder: string): boolean {
  try {
    accessSync(folder, constants.R_OK | constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** For a folder that the caller has locked, and whose store is not open. It works on a damaged store too. */
export function eraseStore(folder: string): void {
  try {
    // The marker first: left alone by a crash, it would say that the data file had been lost.
    for (const name of [MARKER_FILE, JOURNAL_FILE, DATA_FILE]) {
      rmSync(join(folder, name), { force: true });
      syncFolder(folder);
    }
  } catch (error) {
    throw new StartupError(`The store in ${folder} cannot be emptied: ${messageOf(error)}`, { cause: error });
  }
}
