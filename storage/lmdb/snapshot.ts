import { randomUUID } from 'node:crypto';
import { mkdir, rm, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, RefusedError } from '../../model/errors.js';
import { FOLDER_MODE } from '../private-files.js';
import { SNAPSHOTS_FOLDER } from './files.js';
import type { LmdbEnvironment } from './lmdb-environment.js';

/** The disk space that a snapshot leaves free, since the data file grows faster during the copy. */
const RESERVE_BYTES = 256 * 1024 * 1024;

/**
 * Copies the last commit beside the store, on a thread of libuv's, while commits go on. LMDB can reuse no page while it
 * does, which is why the copy goes to the disk and not straight to a reader who may be slow.
 */
export async function takeSnapshot(environment: LmdbEnvironment, storeFolder: string): Promise<string> {
  const needed = environment.bytesInUse + RESERVE_BYTES;
  const { bavail, bsize } = await statfs(storeFolder);
  if (bavail * bsize < needed) {
    const reason = `A backup needs ${needed} bytes on the store's disk, which has ${bavail * bsize} free`;
    throw new RefusedError('limit-reached', reason);
  }
  const folder = join(storeFolder, SNAPSHOTS_FOLDER, randomUUID());
  try {
    await mkdir(folder, { recursive: true, mode: FOLDER_MODE });
    await environment.copyCompactly(folder);
    return folder;
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw new RefusedError('store-failed', `The store could not be copied: ${messageOf(error)}`);
  }
}
