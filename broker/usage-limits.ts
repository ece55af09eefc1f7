import { lstatSync, readdirSync, statfsSync } from 'node:fs';
import { totalmem } from 'node:os';
import { join } from 'node:path';
import { DEFAULT_MEMORY_LIMIT } from '../config/elements/system-usage.js';
import { messageOf, StartupError } from '../model/errors.js';
import type { DiskLimit, Settings, UsageLimits } from '../model/settings/settings.js';
import type { Log } from '../model/support/log.js';

const MEBIBYTE = 1024 ** 2;
const LOWERED_SHARE_OF_MEMORY = 0.7;
/** The unit of `stat`'s block count, regardless of the file system's block size. */
const STAT_BLOCK_BYTES = 512;

/** A configured limit, and how much of that resource the machine has. */
interface RequestedLimit {
  readonly setting: string;
  readonly bytes: number;
  readonly isDefault: boolean;
  readonly available: number;
  /** Follows the available amount in a message, as in "the 20 mb given as its total". */
  readonly description: string;
  readonly loweredTo: number;
}

/**
 * Lowers the configured limits to what this machine has. `storeFolder` must exist, or be null for a broker that is not
 * persistent. Throws a StartupError if a limit is too high and `adjustUsageLimits` is off.
 */
export function fitUsageLimits(settings: Settings, storeFolder: string | null, log: Log): UsageLimits {
  const { memoryLimitBytes, store, temp } = settings.systemUsage;
  const fit = (requested: RequestedLimit): number => fitLimit(requested, settings.adjustUsageLimits, log);
  const memory = fit(requestedMemory(memoryLimitBytes));
  if (storeFolder === null) return { memory, store: Infinity, temp: Infinity };
  return {
    memory,
    store: isStoreSizeUnknown(settings) ? givenBytes(store) : fit(requestedDisk('storeUsage', store, storeFolder)),
    temp: fit(requestedDisk('tempUsage', temp, storeFolder)),
  };
}

/** A database's disk cannot be measured, so its size is known only if the configuration gives a total. */
function isStoreSizeUnknown({ database, systemUsage: { store } }: Settings): boolean {
  return database !== null && !('total' in store && store.total !== null);
}

function givenBytes(limit: DiskLimit): number {
  if ('bytes' in limit) return limit.bytes;
  throw new StartupError('percentLimit in storeUsage needs a total, since the store is in PostgreSQL');
}

function fitLimit(requested: RequestedLimit, mayAdjust: boolean, log: Log): number {
  const { setting, bytes, isDefault, available, description, loweredTo } = requested;
  if (bytes === Infinity || bytes <= available) return bytes;
  const excess = `The ${isDefault ? 'default ' : ''}${setting} limit of ${inMb(bytes)} is above the ${inMb(available)} ${description}`;
  if (!mayAdjust) throw new StartupError(`${excess}; set a lower one, or remove adjustUsageLimits="false"`);
  log(isDefault ? 'info' : 'warn', `${excess}, so it is lowered to ${inMb(loweredTo)}`, {
    setting,
    limitBytes: loweredTo,
  });
  return loweredTo;
}

function requestedMemory(bytes: number): RequestedLimit {
  // Where there is no container limit, Node gives 0 or a huge number.
  const available = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return {
    setting: 'memoryUsage',
    bytes,
    isDefault: bytes === DEFAULT_MEMORY_LIMIT,
    available,
    description: 'that this machine or container has',
    loweredTo: Math.floor(available * LOWERED_SHARE_OF_MEMORY),
  };
}

function requestedDisk(setting: string, limit: DiskLimit, folder: string): RequestedLimit {
  if ('total' in limit && limit.total !== null) {
    const { bytes, isDefault, total } = limit;
    return { setting, bytes, isDefault, available: total, description: 'given as its total', loweredTo: total };
  }
  const { size, available } = measureDisk(folder);
  const { bytes, isDefault } =
    'bytes' in limit ? limit : { bytes: Math.floor((size * limit.percentOfFileSystem) / 100), isDefault: false };
  return { setting, bytes, isDefault, available, description: `that ${folder} has room for`, loweredTo: available };
}

/** The folder's own files count as available space, or a limit would shrink at each start as the store fills. */
function measureDisk(folder: string): { size: number; available: number } {
  try {
    const { bsize, blocks, bavail } = statfsSync(folder);
    return { size: blocks * bsize, available: bavail * bsize + spaceTakenBy(folder) };
  } catch (error) {
    throw new StartupError(
      `The disk space of ${folder} cannot be measured: ${messageOf(error)}; give storeUsage and tempUsage a total`,
      { cause: error },
    );
  }
}

/** Counts blocks rather than lengths, since a file may be sparse. */
function spaceTakenBy(folder: string): number {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => lstatSync(join(folder, name)).blocks * STAT_BLOCK_BYTES)
    .reduce((sum, bytes) => sum + bytes, 0);
}

function inMb(bytes: number): string {
  return `${Number((bytes / MEBIBYTE).toFixed(1))} mb`;
}
