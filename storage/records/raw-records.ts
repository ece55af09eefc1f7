/** A record as it is stored, unchecked. These bytes are the same in LMDB and in PostgreSQL. */
export interface RawRecord {
  readonly key: Buffer;
  /** The payload and its checksum. */
  readonly value: Buffer;
}

/** All the records of a store as it was at one moment, in the order of their keys, a bounded batch at a time. */
export type WholeStore = AsyncIterable<readonly RawRecord[]> | Iterable<readonly RawRecord[]>;
