import { StartupError } from '../../model/errors.js';
import { describeDatabase } from '../../model/settings/database-settings.js';
import { lockDataFolder } from '../../storage/data-folder.js';
import { hasStore } from '../../storage/lmdb/files.js';
import { LmdbEnvironment } from '../../storage/lmdb/lmdb-environment.js';
import { runStoreCommand, storeLocationOf, type StoreOptions } from './store-command.js';

export function create(options: StoreOptions): Promise<void> {
  return runStoreCommand(
    options,
    async () => {
      const location = storeLocationOf(options);
      const store = typeof location === 'string' ? location : describeDatabase(location);
      const isNew =
        typeof location === 'string'
          ? await createInFolder(location)
          : await (await import('../../storage/postgres/store-commands.js')).createPostgresStore(location);
      if (!isNew) throw new StartupError(`There is a store in ${store} already`);
      return { sound: true, store };
    },
    ({ store }) => [`Created a new, empty store in ${store}.`],
  );
}

async function createInFolder(dataFolder: string): Promise<boolean> {
  const { storeFolder, release } = lockDataFolder(dataFolder);
  try {
    if (hasStore(storeFolder)) return false;
    await (await LmdbEnvironment.open(storeFolder)).close();
    return true;
  } finally {
    release();
  }
}
