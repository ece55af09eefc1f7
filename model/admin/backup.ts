import type { Readable } from 'node:stream';

/** A store's data file as it was at one commit. Its reader has to read `content` to the end, or destroy it. */
export interface Backup {
  readonly bytes: number;
  readonly content: Readable;
}
