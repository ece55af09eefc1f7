import { crc32 } from 'node:zlib';
import type { SpoolPageBuilder } from '../spool-page-builder.js';

// A record is a header and then the message. The checksum covers all that follows it.
const LENGTH_OFFSET = 4;
const POSITION_OFFSET = 8;
const MARK_OFFSET = 16;
export const HEADER_BYTES = 24;

/** Returns the offset of its end. */
export function writeRecord(target: Buffer, start: number, position: number, mark: number, message: Buffer): number {
  const end = start + HEADER_BYTES + message.length;
  target.writeUInt32LE(message.length, start + LENGTH_OFFSET);
  target.writeDoubleLE(position, start + POSITION_OFFSET);
  target.writeDoubleLE(mark, start + MARK_OFFSET);
  target.set(message, start + HEADER_BYTES);
  target.writeUInt32LE(crc32(target.subarray(start + LENGTH_OFFSET, end)), start);
  return end;
}

/** Adds the wanted messages to the page until it is full. Returns the first position that has no sound record, if any. */
export function readRecords(source: Buffer, wanted: readonly number[], page: SpoolPageBuilder): number | null {
  let start = 0;
  for (const position of wanted) {
    while (start + HEADER_BYTES <= source.length && source.readDoubleLE(start + POSITION_OFFSET) !== position) {
      start = endOfRecord(source, start);
    }
    if (start + HEADER_BYTES > source.length) return position;
    const end = endOfRecord(source, start);
    if (source.readUInt32LE(start) !== crc32(source.subarray(start + LENGTH_OFFSET, end))) return position;
    // A copy, so that one message that is kept does not keep all that was read with it.
    const message = Buffer.from(source.subarray(start + HEADER_BYTES, end));
    page.add(position, source.readDoubleLE(start + MARK_OFFSET), message);
    if (page.isFull) break;
    start = end;
  }
  return null;
}

function endOfRecord(source: Buffer, start: number): number {
  return start + HEADER_BYTES + source.readUInt32LE(start + LENGTH_OFFSET);
}
