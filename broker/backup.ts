import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Backup } from '../model/admin/backup.js';
import { DATA_FILE } from '../storage/lmdb/files.js';

/** Takes the snapshot's name away at once, so its disk space returns when the stream closes, however that comes about. */
export async function backupFrom(snapshotFolder: string): Promise<Backup> {
  try {
    const file = await open(join(snapshotFolder, DATA_FILE));
    return { bytes: (await file.stat()).size, content: file.createReadStream() };
  } finally {
    await rm(snapshotFolder, { recursive: true, force: true });
  }
}
