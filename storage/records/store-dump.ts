import type { IntactRecord } from './intact-record.js';

/**
 * All the records of a store as it was at one moment, in the order of their keys, a bounded batch at a time. They are
 * the same in LMDB and in PostgreSQL, so positions, marks and ids survive a move from one to the other.
 */
export type StoreDump = AsyncIterable<readonly IntactRecord[]> | Iterable<readonly IntactRecord[]>;

/** A batch ends with the record that reaches either. */
export const BATCH_RECORDS = 8192;
export const BATCH_BYTES = 8 * 1024 * 1024;
