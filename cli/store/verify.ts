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
  let place: StoreLocation = '';
  return runStoreCommand(
    options,
    async () => {
      place = storeLocationOf(options);
      if (typeof place === 'string') return withDataFolder(place, lockDataFolderForReading, verifyLmdbStore);
      return (await import('../../storage/postgres/store-commands.js')).verifyPostgresStore(place);
    },
    (result) => describeVerification(result, place),
  );
}
