import { crc32 } from 'node:zlib';
import { KEY_BYTES, readKey, writeKey } from '../records/keys.js';
import type { Change } from './change-set.js';

// A frame is one commit in the journal. docs/internals/store-format.md describes the format.

/** Each frame starts a new block, so that writing it cannot tear a block of a confirmed frame. */
export const BLOCK_BYTES = 4096;

const LENGTH_AT = 4;
const BASE_AT = 8;
const SALT_AT = 14;
const INDEX_AT = 20;
export const HEADER_BYTES = 24;
export const WIDE_BYTES = 6;
const CHANGE_HEADER_BYTES = KEY_BYTES + 4;
const REMOVAL = -1;

/** Identifies the frames written between two checkpoints. */
export interface JournalGeneration {
  /** The LMDB transaction that the frames apply to. */
  readonly base: number;
  /** Random, so that a client cannot craft a message that passes for a frame once the journal is partly overwritten. */
  readonly salt: number;
}

export interface JournalFrame extends JournalGeneration {
  readonly index: number;
  /** The frame's length, including padding. */
  readonly bytes: number;
  readonly changes: () => Change[];
}

export function frameBytesOf(changes: readonly Change[]): number {
  let bytes = HEADER_BYTES;
  for (const { payload } of changes) bytes += CHANGE_HEADER_BYTES + (payload?.length ?? 0);
  return padded(bytes);
}

export function writeFrame(
  target: Buffer,
  { base, salt }: JournalGeneration,
  index: number,
  changes: readonly Change[],
): void {
  const view = viewOf(target);
  let end = HEADER_BYTES;
  for (const { key, payload } of changes) {
    writeKey(key, view, end);
    view.setInt32(end + KEY_BYTES, payload?.length ?? REMOVAL, true);
    end += CHANGE_HEADER_BYTES;
    if (payload === null) continue;
    target.set(payload, end);
    end += payload.length;
  }
  target.fill(0, end, padded(end));
  target.writeUInt32LE(end, LENGTH_AT);
  target.writeUIntLE(base, BASE_AT, WIDE_BYTES);
  target.writeUIntLE(salt, SALT_AT, WIDE_BYTES);
  target.writeUInt32LE(index, INDEX_AT);
  target.writeUInt32LE(crc32(target.subarray(LENGTH_AT, end)), 0);
}

/** Returns null unless the bytes start with an intact frame. */
export function readFrame(bytes: Buffer): JournalFrame | null {
  const length = bytes.length < HEADER_BYTES ? 0 : bytes.readUInt32LE(LENGTH_AT);
  if (length < HEADER_BYTES || length > bytes.length) return null;
  if (bytes.readUInt32LE(0) !== crc32(bytes.subarray(LENGTH_AT, length))) return null;
  return {
    base: bytes.readUIntLE(BASE_AT, WIDE_BYTES),
    salt: bytes.readUIntLE(SALT_AT, WIDE_BYTES),
    index: bytes.readUInt32LE(INDEX_AT),
    bytes: padded(length),
    changes: () => changesIn(bytes.subarray(HEADER_BYTES, length)),
  };
}

function changesIn(body: Buffer): Change[] {
  const view = viewOf(body);
  const changes: Change[] = [];
  for (let at = 0; at < body.length;) {
    const length = view.getInt32(at + KEY_BYTES, true);
    const start = at + CHANGE_HEADER_BYTES;
    changes.push({ key: readKey(view, at), payload: length === REMOVAL ? null : body.subarray(start, start + length) });
    at = start + Math.max(0, length);
  }
  return changes;
}

function padded(bytes: number): number {
  return Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;
}

function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
