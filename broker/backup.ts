import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Backup } from '../model/admin/backup.js';
import { DATA_FILE } from '../storage/lmdb/files.js';

/** Unlinks the snapshot at once, so its disk space is freed when the stream closes for any reason. */
export async function backupFrom(snapshotFolder: string): Promise<Backup> {
  try {
    const file = await open(join(snapshotFolder, DATA_FILE));
    return { bytes: (await file.stat()).size, content: file.createReadStream() };
  } finally {
    await rm(snapshotFolder, { recursive: true, force: true });
  }
}
