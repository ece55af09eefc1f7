import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { USUAL_LEASE } from '../../config/jdbc-adapter.js';
import { describeDatabase, type DatabaseSettings } from '../../model/database-settings.js';
import { StartupError } from '../../model/errors.js';
import { lockDataFolder } from '../../storage/data-folder.js';
import { verifyLmdbStore } from '../../storage/lmdb/repair/verify.js';
import { loadLmdbStore, readWholeLmdbStore } from '../../storage/lmdb/whole-store.js';
import type { Verification } from '../../storage/records/verification.js';
import type { WholeStore } from '../../storage/records/whole-store.js';
import { readDatabaseUrl } from '../configuration-options.js';
import {
  conclude,
  describeContents,
  describeVerification,
  placeOf,
  withDataFolder,
  type Place,
  type StoreOptions,
} from './outcome.js';

type Copier = (source: Verification, whole: WholeStore) => Promise<Verification>;

export function copy(options: StoreOptions & { readonly from?: string; readonly to: string }): Promise<void> {
  let source: Place = '';
  let target: Place = '';
  return conclude(
    options,
    () => {
      source = options.from === undefined ? placeOf(options) : readPlace(options.from, '--from');
      target = readPlace(options.to, '--to');
      if (nameOf(source) === nameOf(target)) {
        throw new StartupError(
          `The store would be copied onto itself, in ${nameOf(target)}; name the source with --from`,
        );
      }
      return withSource(source, (found, whole) => copyTo(target, found, whole));
    },
    (result) =>
      result.sound
        ? [`Copied from ${nameOf(source)} to ${nameOf(target)}: ${describeContents(result.contents)}.`]
        : [...describeVerification(result, source), 'Nothing has been copied.'],
  );
}

/** Whatever looks like a database is taken for one, so that a slip makes no folder with a password in its name. */
function readPlace(text: string, flag: string): Place {
  const isUrl = /^\s*[a-z]{2,}:|(password|\bhost|\bdbname)\s*=/i.test(text);
  return isUrl ? { ...readDatabaseUrl(text, flag).address, ...USUAL_LEASE } : resolve(text);
}

function nameOf(place: Place): string {
  return typeof place === 'string' ? place : describeDatabase(place);
}

async function withSource(source: Place, use: Copier): Promise<Verification> {
  if (typeof source === 'string') {
    return withDataFolder(source, lockDataFolder, (folder) => use(verifyLmdbStore(folder), readWholeLmdbStore(folder)));
  }
  const postgres = await import('../../storage/postgres/whole-store.js');
  return postgres.holdPostgresStore(source, { mayCreate: false }, async () =>
    use(await postgres.verifyPostgresStore(source), postgres.readWholePostgresStore(source)),
  );
}

async function copyTo(target: Place, source: Verification, whole: WholeStore): Promise<Verification> {
  if (!source.sound) return source;
  const copied = await (typeof target === 'string' ? copyToFolder(target, whole) : copyToDatabase(target, whole));
  if (copied.sound && isDeepStrictEqual(copied.contents, source.contents)) return copied;
  const found = [`it has ${describeContents(copied.contents)}`, ...copied.problems];
  throw new Error(`The copy in ${nameOf(target)} differs from its source, and must not be used: ${found.join('; ')}`);
}

async function copyToFolder(dataFolder: string, whole: WholeStore): Promise<Verification> {
  const lock = lockDataFolder(dataFolder);
  try {
    await loadLmdbStore(lock.storeFolder, whole);
    return verifyLmdbStore(lock.storeFolder);
  } finally {
    lock.release();
  }
}

async function copyToDatabase(database: DatabaseSettings, whole: WholeStore): Promise<Verification> {
  const postgres = await import('../../storage/postgres/whole-store.js');
  return postgres.holdPostgresStore(database, { mayCreate: true }, async (store) => {
    // Empty destinations do not count, so that a broker may first be tried on the database.
    const { subscriptions, branches } = await store.catalog();
    if (store.liveBytes > 0 || subscriptions.length > 0 || branches.length > 0) {
      throw new StartupError(
        `The store in ${nameOf(database)} is not empty; use another database or schema, or drop the tables named millrace_*`,
      );
    }
    await store.replaceAll(whole);
    return postgres.verifyPostgresStore(database);
  });
}
