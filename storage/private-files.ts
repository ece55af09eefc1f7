import { chmodSync, lstatSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Files and folders that may hold messages are accessible only to their owner. */
export const FILE_MODE = 0o600;
export const FOLDER_MODE = 0o700;

const OWNER_BITS = 0o700;
const OTHERS_BITS = 0o007;

/** Missing parents get the usual mode, since they may come to hold other programs' files. */
export function makePrivateFolder(folder: string): void {
  mkdirSync(dirname(folder), { recursive: true });
  mkdirSync(folder, { recursive: true, mode: FOLDER_MODE });
}

/**
 * Leaves a folder that every user can enter, and what is in it, to its owner. One that is open only to a group has
 * been set up so on purpose, and stays as it is. Returns whether it changed anything.
 */
export function restrictToOwner(folder: string): boolean {
  const { mode } = statSync(folder);
  // Windows has access lists instead, and Node reports the same bits for everybody.
  if (process.platform === 'win32' || (mode & OTHERS_BITS) === 0) return false;
  chmodSync(folder, mode & OWNER_BITS);
  for (const name of readdirSync(folder)) {
    const entry = lstatSync(join(folder, name));
    // A link may lead to something that is not the store's.
    if (!entry.isSymbolicLink() && (entry.mode & OTHERS_BITS) !== 0) {
      chmodSync(join(folder, name), entry.mode & OWNER_BITS);
    }
  }
  return true;
}
