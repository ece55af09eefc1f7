import type { IntactRecord } from '../records/intact-record.js';
import { encodeKey, KEY_BYTES } from '../records/keys.js';
import { CHECKSUM_BYTES, addChecksum } from '../records/records.js';

/** A row of `millrace_records`. The bytes are those that LMDB would hold. */
export interface StoredRow {
  readonly key: Buffer;
  /** The payload and its checksum. */
  readonly value: Buffer;
}

export function rowOf({ key, payload }: IntactRecord): StoredRow {
  const keyBytes = encodeKey(key);
  const entry = Buffer.allocUnsafe(KEY_BYTES + payload.length + CHECKSUM_BYTES);
  return { key: keyBytes, value: addChecksum(keyBytes, payload, entry) };
}
