import { lockDataFolderForReading } from '../../storage/data-folder.js';
import { verifyLmdbStore } from '../../storage/lmdb/repair/verify.js';
import {
  runStoreCommand,
  describeVerification,
  storeLocationOf,
  withDataFolder,
  type StoreLocation,
  type StoreOptions,
} from './store-command.js';

export function verify(options: StoreOptions): Promise<void> {
  let location: StoreLocation = '';
  return runStoreCommand(
    options,
    async () => {
      location = storeLocationOf(options);
      if (typeof location === 'string') return withDataFolder(location, lockDataFolderForReading, verifyLmdbStore);
      return (await import('../../storage/postgres/store-commands.js')).verifyPostgresStore(location);
    },
    (result) => describeVerification(result, location),
  );
}
