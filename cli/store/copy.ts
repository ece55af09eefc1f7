import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { DEFAULT_LEASE_SETTINGS } from '../../config/database/jdbc-adapter.js';
import { StartupError } from '../../model/errors.js';
import { describeDatabase, type DatabaseSettings } from '../../model/settings/database-settings.js';
import { lockDataFolder } from '../../storage/data-folder.js';
import { verifyLmdbStore } from '../../storage/lmdb/repair/verify.js';
import { loadLmdbStore, dumpLmdbStore } from '../../storage/lmdb/store-dump.js';
import type { Verification } from '../../storage/records/repair/verification.js';
import type { StoreDump } from '../../storage/records/store-dump.js';
import { readDatabaseUrl } from '../configuration-options.js';
import {
  runStoreCommand,
  describeContents,
  describeVerification,
  storeLocationOf,
  withDataFolder,
  type StoreLocation,
  type StoreOptions,
} from './store-command.js';

type Copier = (source: Verification, dump: StoreDump) => Promise<Verification>;

export function copy(options: StoreOptions & { readonly from?: string; readonly to: string }): Promise<void> {
  let source: StoreLocation = '';
  let target: StoreLocation = '';
  return runStoreCommand(
    options,
    () => {
      source = options.from === undefined ? storeLocationOf(options) : parseStoreLocation(options.from, '--from');
      target = parseStoreLocation(options.to, '--to');
      if (nameOf(source) === nameOf(target)) {
        throw new StartupError(
          `The store would be copied onto itself, in ${nameOf(target)}; name the source with --from`,
        );
      }
      return withSource(source, (found, dump) => copyTo(target, found, dump));
    },
    (result) =>
      result.sound
        ? [`Copied from ${nameOf(source)} to ${nameOf(target)}: ${describeContents(result.contents)}.`]
        : [...describeVerification(result, source), 'Nothing has been copied.'],
  );
}

/** Anything like a database URL is parsed as one, so that a typo creates no folder with a password in its name. */
function parseStoreLocation(text: string, flag: string): StoreLocation {
  const isUrl = /^\s*[a-z]{2,}:|(password|\bhost|\bdbname)\s*=/i.test(text);
  return isUrl ? { ...readDatabaseUrl(text, flag).address, ...DEFAULT_LEASE_SETTINGS } : resolve(text);
}

function nameOf(location: StoreLocation): string {
  return typeof location === 'string' ? location : describeDatabase(location);
}

async function withSource(source: StoreLocation, use: Copier): Promise<Verification> {
  if (typeof source === 'string') {
    return withDataFolder(source, lockDataFolder, (folder) => use(verifyLmdbStore(folder), dumpLmdbStore(folder)));
  }
  const postgres = await import('../../storage/postgres/store-commands.js');
  return postgres.withPostgresLease(source, { mayCreate: false }, async () =>
    use(await postgres.verifyPostgresStore(source), postgres.dumpPostgresStore(source)),
  );
}

async function copyTo(target: StoreLocation, source: Verification, dump: StoreDump): Promise<Verification> {
  if (!source.sound) return source;
  const copied = await (typeof target === 'string' ? copyToFolder(target, dump) : copyToDatabase(target, dump));
  if (copied.sound && isDeepStrictEqual(copied.contents, source.contents)) return copied;
  const found = [`it has ${describeContents(copied.contents)}`, ...copied.problems];
  throw new Error(`The copy in ${nameOf(target)} differs from its source, and must not be used: ${found.join('; ')}`);
}

async function copyToFolder(dataFolder: string, dump: StoreDump): Promise<Verification> {
  const lock = lockDataFolder(dataFolder);
  try {
    await loadLmdbStore(lock.storeFolder, dump);
    return verifyLmdbStore(lock.storeFolder);
  } finally {
    lock.release();
  }
}

async function copyToDatabase(database: DatabaseSettings, dump: StoreDump): Promise<Verification> {
  const postgres = await import('../../storage/postgres/store-commands.js');
  return postgres.withPostgresLease(database, { mayCreate: true }, async (store) => {
    // Empty destinations do not count, so that a broker may first be tried on the database.
    const { subscriptions, branches } = await store.catalog();
    if (store.liveBytes > 0 || subscriptions.length > 0 || branches.length > 0) {
      throw new StartupError(
        `The store in ${nameOf(database)} is not empty; use another database or schema, or drop the tables named millrace_*`,
      );
    }
    await store.replaceAll(dump);
    return postgres.verifyPostgresStore(database);
  });
}
