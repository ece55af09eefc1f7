import { chmodSync, chownSync, renameSync, rmSync, statfsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { StartupError } from '../../../model/errors.js';
import { makePrivateFolder } from '../../private-files.js';
import { collectGarbage, hasGarbage } from '../../records/garbage.js';
import type { Verification } from '../../records/repair/verification.js';
import { WorkingSet } from '../../records/working-set.js';
import { COMPACTING_FOLDER, DATA_FILE, MARKER_FILE, syncFile, syncFolder } from '../files.js';
import { LmdbEnvironment } from '../lmdb-environment.js';
import { MarkerFile } from '../marker-file.js';
import { verifyLmdbStore } from './verify.js';

/** What `millrace store compact --json` prints. A store that is not sound is left as it is. */
export interface CompactionResult extends Verification {
  readonly bytesBefore: number;
  readonly bytesAfter: number;
}

/** For a folder that the caller has locked. A crash at any point leaves the old file or the new one, whole. */
export async function compactLmdbStore(folder: string): Promise<CompactionResult> {
  const verification = verifyLmdbStore(folder);
  const dataFile = join(folder, DATA_FILE);
  const before = statSync(dataFile, { throwIfNoEntry: false });
  const bytesBefore = before?.size ?? 0;
  if (before === undefined || !verification.sound) return { ...verification, bytesBefore, bytesAfter: bytesBefore };

  const tempFolder = join(folder, COMPACTING_FOLDER);
  try {
    await copyPagesInUse(folder, tempFolder);
    const copy = verifyLmdbStore(tempFolder);
    if (!copy.sound) throw new Error(`The compacted copy is not sound: ${copy.problems.join('; ')}`);
    const tempFile = join(tempFolder, DATA_FILE);
    // Root may be compacting the store of the broker's user.
    chownSync(tempFile, before.uid, before.gid);
    chmodSync(tempFile, before.mode);
    syncFile(tempFile);
    const bytesAfter = statSync(tempFile).size;
    // The marker is updated first, with a length that both the old and the new file satisfy.
    new MarkerFile(join(folder, MARKER_FILE), Math.min(bytesAfter, bytesBefore)).close();
    renameSync(tempFile, dataFile);
    syncFolder(folder);
    return { ...copy, bytesBefore, bytesAfter };
  } finally {
    rmSync(tempFolder, { recursive: true, force: true });
  }
}

async function copyPagesInUse(folder: string, tempFolder: string): Promise<void> {
  const environment = await LmdbEnvironment.open(folder);
  try {
    const { records } = environment;
    while (hasGarbage(records)) {
      environment.transact(() => {
        const work = new WorkingSet(records);
        collectGarbage(work);
        work.save();
      });
    }
    environment.checkpoint();
    const { bavail, bsize } = statfsSync(folder);
    const needed = environment.bytesInUse;
    if (needed > bavail * bsize) {
      throw new StartupError(
        `Compacting needs ${needed} bytes beside the store, and its disk has ${bavail * bsize} free; ` +
          '"millrace store salvage" makes a compact copy on another disk',
      );
    }
    makePrivateFolder(tempFolder);
    await environment.copyCompactly(tempFolder);
  } finally {
    await environment.close();
  }
}
