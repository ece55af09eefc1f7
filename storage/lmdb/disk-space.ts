import { statfsSync } from 'node:fs';

const MEBIBYTE = 1024 * 1024;
const MAX_RESERVE_BYTES = 128 * MEBIBYTE;
const MAX_PREALLOCATED_BYTES = 8 * MEBIBYTE;
/** On a small disk, the reserve and the preallocation are each limited to this share. */
const MAX_DISK_SHARE = 1 / 8;
/** With less than this, a disk counts as full. */
export const MIN_FREE_BYTES = MEBIBYTE;

/** LMDB needs new pages even to delete, so a store on a full disk could never be drained without these margins. */
export interface DiskSpace {
  readonly freeBytes: number;
  /** The space that the broker's own files leave free. */
  readonly reserveBytes: number;
  /** The space kept unused inside the data file, since other programs do not respect the reserve. */
  readonly preallocatedBytes: number;
}

export function diskSpaceOf(folder: string): DiskSpace {
  const { bavail, blocks, bsize } = statfsSync(folder);
  // Some file systems give no size.
  if (blocks === 0) return { freeBytes: Infinity, reserveBytes: 0, preallocatedBytes: 0 };
  const share = Math.floor(blocks * MAX_DISK_SHARE) * bsize;
  return {
    freeBytes: bavail * bsize,
    reserveBytes: Math.min(share, MAX_RESERVE_BYTES),
    preallocatedBytes: Math.min(share, MAX_PREALLOCATED_BYTES),
  };
}
