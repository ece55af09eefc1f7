import { randomBytes } from 'node:crypto';
import { rmSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FILE_MODE } from '../private-files.js';
import { BALLAST_FILE } from './files.js';

const MEBIBYTE = 1024 * 1024;
const MAX_RESERVE_BYTES = 128 * MEBIBYTE;
const MAX_BALLAST_BYTES = 8 * MEBIBYTE;
/** Of a small disk, each of those two takes this share instead. */
const SHARE = 1 / 8;
/** With less than this, a disk counts as full. */
export const MIN_FREE_BYTES = MEBIBYTE;

/**
 * LMDB needs new pages even to delete, so a store on a full disk could never be drained. A *reserve* is left free, which
 * the broker's own files stay out of. Other programs do not, so a *ballast* file holds some more until it is needed.
 */
export class DiskSpace {
  private readonly ballast: string;

  constructor(private readonly folder: string) {
    this.ballast = join(folder, BALLAST_FILE);
  }

  get freeBytes(): number {
    const { bavail, bsize } = statfsSync(this.folder);
    return bavail * bsize;
  }

  /** `spareBytes` is what is free beyond the reserve and the ballast, and may be negative. */
  measure(wantsBallast: boolean): { reserveBytes: number; spareBytes: number } {
    const { bavail, blocks, bsize } = statfsSync(this.folder);
    // Some file systems give no size.
    if (blocks === 0) return { reserveBytes: 0, spareBytes: Infinity };
    const share = Math.floor(blocks * SHARE) * bsize;
    const reserveBytes = Math.min(share, MAX_RESERVE_BYTES);
    const owed = this.hasBallast ? 0 : Math.min(share, MAX_BALLAST_BYTES);
    const spareBytes = bavail * bsize - reserveBytes - owed;
    if (wantsBallast && owed > 0 && spareBytes > -reserveBytes / 2) this.takeOnBallast(owed);
    return { reserveBytes, spareBytes };
  }

  /** Says whether the disk was full and has now been given some room. */
  dropBallastIfFull(): boolean {
    if (!this.hasBallast || this.freeBytes >= MIN_FREE_BYTES) return false;
    rmSync(this.ballast);
    return true;
  }

  private get hasBallast(): boolean {
    return (statSync(this.ballast, { throwIfNoEntry: false })?.size ?? 0) > 0;
  }

  private takeOnBallast(bytes: number): void {
    try {
      // Zeros would take no room on a file system that compresses.
      writeFileSync(this.ballast, Buffer.alloc(bytes, randomBytes(MEBIBYTE)), { mode: FILE_MODE });
    } catch {
      rmSync(this.ballast, { force: true });
    }
  }
}
