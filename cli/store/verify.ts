import { lockDataFolderForReading } from '../../storage/data-folder.js';
import { verifyLmdbStore } from '../../storage/lmdb/repair/verify.js';
import { conclude, describeVerification, withStoreFolder, type StoreOptions } from './outcome.js';

export function verify(options: StoreOptions): Promise<void> {
  return conclude(
    options,
    () => withStoreFolder(options, lockDataFolderForReading, verifyLmdbStore),
    describeVerification,
  );
}
