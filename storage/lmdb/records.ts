import { crc32 } from 'node:zlib';
import type { RootDatabase } from 'lmdb';
import { Packr } from 'msgpackr';
import { StoreDamagedError } from '../store.js';
import { describeKey, isAfter, KEY_BYTES, readKey, writeKey, type Key, type KeyRange } from './keys.js';

export type Database = RootDatabase<Uint8Array, Uint8Array>;

const CHECKSUM_BYTES = 4;
/** A record up to this size is put together without an allocation. */
const SCRATCH_BYTES = 64 * 1024;

const packr = new Packr({ useRecords: false });

export function damaged(key: Key, problem: string): StoreDamagedError {
  return new StoreDamagedError(`The store is damaged: ${describeKey(key)} ${problem}`);
}

/** The database as records, each of which is a payload and then a CRC-32 of its key and payload. */
export class Records {
  // LMDB copies keys and values at once inside a synchronous transaction, so one buffer serves for all.
  private readonly keyBytes = new Uint8Array(KEY_BYTES);
  private readonly keyView = new DataView(this.keyBytes.buffer);
  private readonly scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);

  constructor(private readonly database: Database) {}

  has(key: Key): boolean {
    return this.database.getBinaryFast(this.encode(key)) !== undefined;
  }

  /** Does not check the record, so that a damaged message can still be removed. */
  payloadLength(key: Key): number | undefined {
    const record = this.database.getBinaryFast(this.encode(key));
    return record && record.length - CHECKSUM_BYTES;
  }

  requireBytes(key: Key): Buffer {
    const payload = this.borrow(key);
    if (payload === undefined) throw damaged(key, 'is missing');
    return Buffer.from(payload);
  }

  /** The type is the caller's word: the key's kind decides it, and the checksum shows that it is as it was put. */
  getValue<Value>(key: Key): Value | undefined {
    const payload = this.borrow(key);
    return payload && (packr.unpack(payload) as Value);
  }

  requireValue<Value>(key: Key): Value {
    const value = this.getValue<Value>(key);
    if (value === undefined) throw damaged(key, 'is missing');
    return value;
  }

  putBytes(key: Key, payload: Uint8Array): void {
    const checksumOffset = KEY_BYTES + payload.length;
    const end = checksumOffset + CHECKSUM_BYTES;
    const entry = end <= SCRATCH_BYTES ? this.scratch : Buffer.allocUnsafeSlow(end);
    const keyBytes = this.encode(key);
    entry.set(keyBytes);
    entry.set(payload, KEY_BYTES);
    // In one piece: on Node 20, carrying a CRC on over an empty buffer can reset it to 0.
    entry.writeUInt32LE(crc32(entry.subarray(0, checksumOffset)), checksumOffset);
    this.database.putSync(keyBytes, entry.subarray(KEY_BYTES, end));
  }

  putValue(key: Key, value: unknown): void {
    this.putBytes(key, packr.pack(value));
  }

  /** Says whether there was such a record. */
  remove(key: Key): boolean {
    return this.database.removeSync(this.encode(key));
  }

  /** The scan must end within the call that began it, and nothing may be written until it has. */
  *keys([first, last]: KeyRange): Generator<Key> {
    if (isAfter(first, last)) return;
    const start = this.encode(first).slice();
    for (const bytes of this.database.getKeys({ start })) {
      if (bytes.length !== KEY_BYTES) throw damaged(first, 'is followed by a key of the wrong length');
      this.keyBytes.set(bytes);
      const key = readKey(this.keyView);
      if (isAfter(key, last)) return;
      yield key;
    }
    // LMDB can end a scan at a damaged page without an error. A sound scan would have come to the format record.
    throw damaged(first, 'is followed by a page that cannot be read');
  }

  /** For a caller that goes on to change the records. */
  listKeys(range: KeyRange, limit: number = Infinity): Key[] {
    const keys: Key[] = [];
    for (const key of this.keys(range)) {
      if (keys.length >= limit) break;
      keys.push(key);
    }
    return keys;
  }

  /** The checked payload, in a buffer of LMDB's that the next read overwrites. */
  private borrow(key: Key): Buffer | undefined {
    const keyBytes = this.encode(key);
    const reused = this.database.getBinaryFast(keyBytes);
    if (reused === undefined) return undefined;
    if (reused.length < CHECKSUM_BYTES) throw damaged(key, 'is cut short');
    // Only its `length` is right, and it is not always a Buffer.
    const record = Buffer.from(reused.buffer, reused.byteOffset, reused.length);
    const payload = record.subarray(0, -CHECKSUM_BYTES);
    if (record.readUInt32LE(payload.length) !== crc32(payload, crc32(keyBytes))) {
      throw damaged(key, 'fails its checksum');
    }
    return payload;
  }

  private encode(key: Key): Uint8Array {
    writeKey(key, this.keyView);
    return this.keyBytes;
  }
}
