import type { IntactRecord } from './intact-record.js';

/**
 * All the records of a store at one moment, in key order and in bounded batches. LMDB and PostgreSQL hold the same
 * records, so positions, producer sequences and ids survive a move between them.
 */
export type StoreDump = AsyncIterable<readonly IntactRecord[]> | Iterable<readonly IntactRecord[]>;

/** A batch ends with the record that reaches either limit. */
export const BATCH_RECORDS = 8192;
export const BATCH_BYTES = 8 * 1024 * 1024;
