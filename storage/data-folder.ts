import { accessSync, closeSync, constants, existsSync, mkdirSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { messageOf, StartupError } from '../model/errors.js';

// Required rather than imported, because the package has no type declarations.
const { tryLock } = createRequire(import.meta.url)('fs-native-extensions') as {
  tryLock: (file: number, options?: { shared: boolean }) => boolean;
};

/** The data folder may also hold ActiveMQ's files, so all of ours go in here. */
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
export function lockDataFolder(path: string): DataFolderLock {
  const dataFolder = resolve(path);
  const storeFolder = storeFolderIn(dataFolder);
  let lockFile: number | null = null;
  const release = (): void => {
    // The file stays: if it were deleted, two brokers could each lock a different file of that name.
    if (lockFile !== null) closeSync(lockFile);
    lockFile = null;
  };
  try {
    mkdirSync(storeFolder, { recursive: true });
    accessSync(storeFolder, constants.W_OK);
    lockFile = openSync(join(storeFolder, LOCK_FILE), 'a+');
    if (tryLock(lockFile)) return { storeFolder, release };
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

/** Keeps brokers out, but not other readers. It writes nothing, so it works on a disk that has become read-only. */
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

function problemOf(error: unknown, storeFolder: string): string {
  switch (error instanceof Error && 'code' in error ? error.code : null) {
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
