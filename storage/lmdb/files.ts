import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, StartupError } from '../../model/errors.js';

export const DATA_FILE = 'data.mdb';
export const MARKER_FILE = 'store.marker';

/** For a folder that the caller has locked, and whose store is not open. It works on a damaged store too. */
export function eraseStore(folder: string): void {
  try {
    // The marker first: left alone by a crash, it would say that the data file had been lost.
    for (const name of [MARKER_FILE, DATA_FILE]) rmSync(join(folder, name), { force: true });
  } catch (error) {
    throw new StartupError(`The store in ${folder} cannot be emptied: ${messageOf(error)}`, { cause: error });
  }
}
