import { lockDataFolderForReading } from '../../storage/data-folder.js';
import { verifyLmdbStore } from '../../storage/lmdb/repair/verify.js';
import { conclude, describeVerification, placeOf, withDataFolder, type Place, type StoreOptions } from './outcome.js';

export function verify(options: StoreOptions): Promise<void> {
  let place: Place = '';
  return conclude(
    options,
    async () => {
      place = placeOf(options);
      if (typeof place === 'string') return withDataFolder(place, lockDataFolderForReading, verifyLmdbStore);
      return (await import('../../storage/postgres/whole-store.js')).verifyPostgresStore(place);
    },
    (result) => describeVerification(result, place),
  );
}
