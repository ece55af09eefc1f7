import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestContext } from 'node:test';
import { open } from 'lmdb';
import type { Database } from '../../../storage/lmdb/lmdb-records.js';
import { openLmdbStore } from '../../../storage/lmdb/lmdb-store.js';
import type { Store } from '../../../storage/store.js';

/** A temporary folder for a store. The store is closed before the folder is removed. */
export function storeFolder(t: TestContext) {
  // The dot is there because LMDB takes a path with an extension for a file unless it is told otherwise.
  const path = mkdtempSync(join(tmpdir(), 'millrace.store-'));
  let store: Store | undefined;
  const close = async () => store?.close();
  t.after(async () => {
    await close();
    rmSync(path, { recursive: true, force: true });
  });
  return {
    path,
    dataFile: join(path, 'data.mdb'),
    markerFile: join(path, 'store.marker'),
    close,
    /** Closes the store first if it is open. */
    async open() {
      await close();
      return (store = await openLmdbStore(path));
    },
    /** Closes the store, and works on its LMDB database directly. */
    async inspect<Result>(use: (database: Database) => Result) {
      await close();
      const options = { noSubdir: false, overlappingSync: false, encoding: 'binary', keyEncoding: 'binary' } as const;
      const database: Database = open({ path, ...options });
      try {
        return use(database);
      } finally {
        await database.close();
      }
    },
  };
}
