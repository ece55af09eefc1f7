import type { Readable } from 'node:stream';

/** A snapshot of a store's data file at one commit. The caller must read `content` to the end, or destroy it. */
export interface Backup {
  readonly bytes: number;
  readonly content: Readable;
}
