// A long message is stored as segments, which are written and read one at a time so that other clients need not wait.
// In store operations, in pages and in the message's own record, a reference to the segments takes its place.

/** Part of the stored format: only a message that is longer than one segment has segments. */
export const SEGMENT_BYTES = 4 * 1024 * 1024;

/** msgpack never uses the first byte, so no packed envelope begins like this. */
const PREFIX = Buffer.from('\xc1segments', 'latin1');
const NUMBER_BYTES = 6;
export const REFERENCE_BYTES = PREFIX.length + 2 * NUMBER_BYTES;

export interface SegmentReference {
  /** Names the segments of one message, and is never used again. */
  readonly serial: number;
  readonly length: number;
}

export function packReference({ serial, length }: SegmentReference): Buffer {
  const packed = Buffer.alloc(REFERENCE_BYTES);
  packed.writeUIntLE(length, packed.writeUIntLE(serial, PREFIX.copy(packed), NUMBER_BYTES), NUMBER_BYTES);
  return packed;
}

/** Null for a message that is whole. */
export function referenceIn(message: Buffer): SegmentReference | null {
  if (message.length !== REFERENCE_BYTES || !PREFIX.equals(message.subarray(0, PREFIX.length))) return null;
  return {
    serial: message.readUIntLE(PREFIX.length, NUMBER_BYTES),
    length: message.readUIntLE(PREFIX.length + NUMBER_BYTES, NUMBER_BYTES),
  };
}

/** The length of a message, or of the message that a reference stands for. */
export function messageLength(message: Buffer): number {
  return referenceIn(message)?.length ?? message.length;
}
