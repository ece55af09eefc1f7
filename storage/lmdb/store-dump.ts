import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { StartupError } from '../../model/errors.js';
import type { IntactRecord } from '../records/intact-record.js';
import { keyOf, Kind, type Key } from '../records/keys.js';
import type { Records } from '../records/records.js';
import { BATCH_BYTES, BATCH_RECORDS, type StoreDump } from '../records/store-dump.js';
import { DATA_FILE, hasStore, syncFolder, syncParents } from './files.js';
import { LmdbEnvironment } from './lmdb-environment.js';

const TEMP_FOLDER = 'copying';

/** For a folder that the caller has locked, and whose store is sound. */
export async function* dumpLmdbStore(folder: string): AsyncGenerator<IntactRecord[]> {
  const environment = await LmdbEnvironment.open(folder);
  try {
    for (let from: Key | null = keyOf(0); from !== null;) {
      const batch = batchFrom(environment.records, from);
      yield batch;
      const last = batch.at(-1)?.key;
      from = last === undefined || last.kind === Kind.format ? null : { ...last, position: last.position + 1 };
    }
  } finally {
    await environment.close();
  }
}

function batchFrom(records: Records, from: Key): IntactRecord[] {
  const batch: IntactRecord[] = [];
  let bytes = 0;
  for (const key of records.keys([from, keyOf(Kind.format)])) {
    const payload = records.requireBytes(key);
    batch.push({ key, payload });
    bytes += payload.length;
    // A scan that went on past the format record would take the end of the store for damage.
    if (batch.length === BATCH_RECORDS || bytes >= BATCH_BYTES || key.kind === Kind.format) break;
  }
  return batch;
}

/** The caller must have locked the folder. The data file appears only once it is complete. */
export async function loadLmdbStore(folder: string, dump: StoreDump): Promise<void> {
  if (hasStore(folder)) throw new StartupError(`There is a store in ${folder} already; copy into a new data folder`);
  const tempFolder = join(folder, TEMP_FOLDER);
  rmSync(tempFolder, { recursive: true, force: true });
  try {
    const environment = await LmdbEnvironment.open(tempFolder);
    try {
      for await (const batch of dump) {
        environment.transact(() => {
          for (const { key, payload } of batch) environment.records.putBytes(key, payload);
        });
      }
      environment.checkpoint();
    } finally {
      await environment.close();
    }
    renameSync(join(tempFolder, DATA_FILE), join(folder, DATA_FILE));
    syncFolder(folder);
    syncParents(folder);
  } finally {
    rmSync(tempFolder, { recursive: true, force: true });
  }
}
