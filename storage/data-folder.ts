import { accessSync, closeSync, constants, existsSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { messageOf, StartupError } from '../model/errors.js';
import type { Log } from '../model/support/log.js';
import { hasStore } from './lmdb/files.js';
import { FILE_MODE, makePrivateFolder, restrictToOwner } from './private-files.js';

// Required rather than imported, because the package has no type declarations.
const { tryLock } = createRequire(import.meta.url)('fs-native-extensions') as {
  tryLock: (file: number, options?: { shared: boolean }) => boolean;
};

/** The data folder may also hold ActiveMQ's files, so Millrace keeps its files in this subfolder. */
const STORE_FOLDER = 'millrace';
const LOCK_FILE = 'broker.lock';

export interface DataFolderLock {
  readonly storeFolder: string;
  readonly release: () => void;
}

/**
 * Creates the data folder if need be, and keeps other brokers out of it until `release` or the end of the process.
 * For the main thread: a worker's files, and so its locks, are closed when it ends.
 */
export function lockDataFolder(path: string, log: Log = () => {}): DataFolderLock {
  const dataFolder = resolve(path);
  const storeFolder = storeFolderIn(dataFolder);
  let lockFile: number | null = null;
  const release = (): void => {
    // The file stays: if it were deleted, two brokers could each lock a different file of that name.
    if (lockFile !== null) closeSync(lockFile);
    lockFile = null;
  };
  try {
    makePrivateFolder(storeFolder);
    accessSync(storeFolder, constants.W_OK);
    lockFile = openSync(join(storeFolder, LOCK_FILE), 'a+', FILE_MODE);
    if (tryLock(lockFile)) {
      keepOthersOut(storeFolder, log);
      return { storeFolder, release };
    }
  } catch (error) {
    release();
    throw new StartupError(`The data folder ${dataFolder} ${problemOf(error, storeFolder)}`, { cause: error });
  }
  release();
  throw new StartupError(`The data folder ${dataFolder} is in use by another broker`);
}

export function storeFolderIn(dataFolder: string): string {
  return join(resolve(dataFolder), STORE_FOLDER);
}

/** Throws a `StartupError` unless the data folder has a store. Creates no files. */
export function requireStoreIn(path: string, advice: string = ''): void {
  const dataFolder = resolve(path);
  const storeFolder = storeFolderIn(dataFolder);
  if (hasStore(storeFolder)) return;
  try {
    accessSync(storeFolder, constants.X_OK);
  } catch (error) {
    if (codeOf(error) === 'EACCES') {
      throw new StartupError(`The data folder ${dataFolder} is not readable by this user; run as the store's owner`);
    }
  }
  const hint = hasStore(dataFolder) ? 'give the folder above it' : advice;
  throw new StartupError(`There is no store in the data folder ${dataFolder}${hint && `; ${hint}`}`);
}

/** Locks out brokers, but not other readers. Writes nothing, so it works on a read-only disk. */
export function lockDataFolderForReading(path: string): DataFolderLock {
  const storeFolder = storeFolderIn(path);
  const lockPath = join(storeFolder, LOCK_FILE);
  // No broker has run on a copy that lacks the file.
  if (!existsSync(lockPath)) return { storeFolder, release: () => {} };
  const lockFile = openSync(lockPath, 'r');
  if (tryLock(lockFile, { shared: true })) return { storeFolder, release: () => closeSync(lockFile) };
  closeSync(lockFile);
  throw new StartupError(`The data folder ${resolve(path)} is in use by a broker; stop it first`);
}

/** A failure is only logged, because only the owner may change a mode and some file systems have no modes. */
function keepOthersOut(storeFolder: string, log: Log): void {
  try {
    if (restrictToOwner(storeFolder))
      log('info', `${storeFolder} was open to every user, and is now its owner's alone`);
  } catch (error) {
    log('warn', `Other users may be able to read the messages in ${storeFolder}: ${messageOf(error)}`);
  }
}

function codeOf(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : null;
}

function problemOf(error: unknown, storeFolder: string): string {
  switch (codeOf(error)) {
    case 'ENOTDIR':
      return 'is a file, or lies under one';
    case 'EEXIST':
      return `cannot be used, because ${storeFolder} is a file`;
    case 'EACCES':
    case 'EPERM':
      return 'is not writable by this user';
    case 'EROFS':
      return 'is not writable, because its file system is read-only';
    default:
      return `cannot be used: ${messageOf(error)}`;
  }
}
