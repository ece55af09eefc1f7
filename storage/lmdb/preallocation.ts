import { closeSync, fstatSync, openSync, writeSync } from 'node:fs';
import { constants } from 'node:os';
import { dirname } from 'node:path';
import { Kind } from '../records/keys.js';
import type { Change } from './change-set.js';
import { diskSpaceOf, type DiskSpace } from './disk-space.js';

const PAGE_BYTES = 4096;
/** A record's key, checksum and place in its page. */
const RECORD_OVERHEAD_BYTES = 32;
/** A small store needs this much, and enough to write each of its pages twice more. */
const MIN_UNUSED_BYTES = 256 * 1024;
const CHUNK_BYTES = 1024 * 1024;
/** With this much free space, no program can fill the disk before the next measurement. */
const AMPLE_FREE_BYTES = 1024 * 1024 * 1024;
/** With ample space, extend at most this often, or a fast-growing store would write everything twice. */
const AMPLE_INTERVAL_MS = 1000;

const GROWING_KINDS: ReadonlySet<number> = new Set([Kind.message, Kind.job, Kind.branchMessage, Kind.segment]);

/** About how much of the data file the messages and jobs among these changes take, at worst. */
export function growthOf(changes: readonly Change[]): number {
  let bytes = 0;
  for (const { key, payload } of changes) {
    if (payload === null || !GROWING_KINDS.has(key.kind)) continue;
    const length = payload.length + RECORD_OVERHEAD_BYTES;
    bytes += length + Math.min(length, PAGE_BYTES);
  }
  return bytes;
}

/**
 * Keeps part of the data file allocated and unused, for the pages that deleting takes. It is zeros beyond LMDB's last
 * page, or pages that LMDB has freed. No other program can take that room, and new messages are kept out of it.
 */
export class Preallocation {
  private usedBytes = 0;
  private fileBytes = 0;
  /** Null until the disk is first measured, which only a broker does. */
  private disk: DiskSpace | null = null;
  private extendedAt = -Infinity;
  /** Kept open, so that commits go on when the process has no file descriptors left. */
  private readonly file: number;

  constructor(
    private readonly dataFile: string,
    private readonly bytesInUse: () => number,
  ) {
    this.file = openSync(dataFile, 'r+');
  }

  get unusedBytes(): number {
    return Math.max(0, this.fileBytes - this.usedBytes);
  }

  measure(): DiskSpace {
    this.disk = diskSpaceOf(dirname(this.dataFile));
    this.refresh();
    return this.disk;
  }

  /** Call this after LMDB has written to the file. */
  refresh(): void {
    this.usedBytes = this.bytesInUse();
    this.fileBytes = fstatSync(this.file).size;
  }

  /** Extends the file if need be, so that it can take `growthBytes` more. False if deleting would then lack room. */
  ensureRoomFor(growthBytes: number): boolean {
    if (this.disk === null) return true;
    const wanted = Math.min(this.disk.preallocatedBytes, MIN_UNUSED_BYTES + 2 * (this.usedBytes + growthBytes));
    const left = (): number => this.unusedBytes - growthBytes;
    if (left() >= wanted) return true;
    if (this.disk.freeBytes - growthBytes >= AMPLE_FREE_BYTES) {
      if (performance.now() - this.extendedAt < AMPLE_INTERVAL_MS) return true;
      // Extend by half as much again, so that the next commits need no extension.
      if (this.extend(Math.min(1.5 * wanted - left(), 2 * wanted))) return true;
    }
    const { freeBytes } = (this.disk = diskSpaceOf(dirname(this.dataFile)));
    // The file never shrinks, so a commit that cannot fit must not use up the disk's free space.
    if (growthBytes === 0 || left() + freeBytes >= wanted / 2) this.extend(Math.min(1.5 * wanted - left(), freeBytes));
    return left() >= wanted / 2;
  }

  close(): void {
    closeSync(this.file);
  }

  /** Returns false if the disk took only a part. The zeros are written, since a hole would take no room. */
  private extend(bytes: number): boolean {
    const pages = Math.floor(bytes / PAGE_BYTES);
    if (pages <= 0) return true;
    this.extendedAt = performance.now();
    const zeros = Buffer.alloc(Math.min(CHUNK_BYTES, pages * PAGE_BYTES));
    const { file } = this;
    try {
      this.fileBytes = fstatSync(file).size;
      for (const end = this.fileBytes + pages * PAGE_BYTES; this.fileBytes < end;) {
        this.fileBytes += writeSync(file, zeros, 0, Math.min(zeros.length, end - this.fileBytes), this.fileBytes);
      }
      return true;
    } catch (error) {
      const { code, errno } = error as NodeJS.ErrnoException;
      if (code === 'ENOSPC' || errno === -constants.errno.EDQUOT) return false;
      throw error;
    }
  }
}
