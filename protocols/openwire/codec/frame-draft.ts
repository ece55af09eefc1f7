import { ByteWriter } from '../../../model/byte-writer.js';
import { MalformedError } from '../../../model/errors.js';
import { writeMutf8 } from '../../../model/mutf8.js';
import { BIT_BLOCK_SIZE_IN_BYTE, BIT_BLOCK_SIZE_IN_SHORT, SIZE_BYTES } from './fields.js';
import { MAX_FRAME_BYTES, MAX_SHORT } from './limits.js';

/** Up to this length a loop copies faster than a call into Node. */
const SHORT_BYTES = 64;
/** Room beyond this is given back after the frame that needed it. */
const KEPT_BYTES = 128 * 1024;

/** Bytes that belong at `offset` among the fields. */
interface Insert {
  readonly offset: number;
  readonly bytes: Uint8Array;
  next: Insert | null;
}

/**
 * The parts of one frame. Its size and its bit block go first but are known last, so flags and small fields are
 * collected apart, and byte fields are only noted: they are copied once, to their final place.
 */
export class FrameDraft {
  private readonly fields = new ByteWriter();
  private readonly bitBlock = new ByteWriter();
  private bits = 0;
  private bitCount = 0;
  private firstInsert: Insert | null = null;
  private lastInsert: Insert | null = null;
  private insertedBytes = 0;

  /** Where the next field goes. */
  get offset(): number {
    return this.fields.end;
  }

  bit(isSet: boolean): void {
    if (isSet) this.bits |= 1 << this.bitCount;
    if (++this.bitCount === 8) this.flushBits();
  }

  byte(value: number): void {
    const at = this.claim(1);
    this.fields.buffer[at] = value;
  }

  short(value: number): void {
    this.setShort(this.claim(2), value);
  }

  setShort(at: number, value: number): void {
    const { buffer } = this.fields;
    buffer[at] = value >> 8;
    buffer[at + 1] = value;
  }

  int(value: number): void {
    const at = this.claim(4);
    setInt(this.fields.buffer, at, value);
  }

  /** Writes a 16-bit byte count and the text, and returns the count. */
  text(text: string): number {
    const { fields } = this;
    fields.reserve(2 + text.length * 3);
    const start = fields.end + 2;
    fields.end = writeMutf8(text, fields.buffer, start);
    this.setShort(start - 2, fields.end - start);
    return fields.end - start;
  }

  insert(bytes: Uint8Array): void {
    const insert: Insert = { offset: this.fields.end, bytes, next: null };
    if (this.lastInsert === null) this.firstInsert = insert;
    else this.lastInsert.next = insert;
    this.lastInsert = insert;
    this.insertedBytes += bytes.length;
  }

  /** Appends the frame to `out`; or throws, and leaves `out` alone. */
  assemble(code: number, hasSizePrefix: boolean, hasBitBlock: boolean, out: ByteWriter): void {
    if (this.bitCount > 0) this.flushBits();
    const { fields, bitBlock } = this;
    if (bitBlock.end > MAX_SHORT) throw new MalformedError(`The bit block is longer than ${MAX_SHORT} bytes`);
    const size = 1 + (hasBitBlock ? widthOfSize(bitBlock.end) + bitBlock.end : 0) + fields.end + this.insertedBytes;
    if (size > MAX_FRAME_BYTES) throw new MalformedError(`The frame is longer than ${MAX_FRAME_BYTES} bytes`);

    out.reserve(SIZE_BYTES + size);
    const target = out.buffer;
    let at = hasSizePrefix ? setInt(target, out.end, size) : out.end;
    target[at++] = code;
    if (hasBitBlock) at = copy(bitBlock.buffer, 0, bitBlock.end, target, setSize(target, at, bitBlock.end));
    let copied = 0;
    for (let insert = this.firstInsert; insert !== null; insert = insert.next) {
      at = copy(fields.buffer, copied, insert.offset, target, at);
      target.set(insert.bytes, at);
      at += insert.bytes.length;
      copied = insert.offset;
    }
    out.end = copy(fields.buffer, copied, fields.end, target, at);
  }

  clear(): void {
    this.fields.truncate(0);
    this.bitBlock.truncate(0);
    if (this.fields.buffer.length > KEPT_BYTES) this.fields.release();
    this.bits = this.bitCount = this.insertedBytes = 0;
    this.firstInsert = this.lastInsert = null;
  }

  private claim(count: number): number {
    const { fields } = this;
    if (fields.end + count > fields.buffer.length) fields.reserve(count);
    fields.end += count;
    return fields.end - count;
  }

  private flushBits(): void {
    this.bitBlock.byte(this.bits);
    this.bits = this.bitCount = 0;
  }
}

function widthOfSize(bitBlockSize: number): number {
  if (bitBlockSize < 64) return 1;
  return bitBlockSize < 256 ? 2 : 3;
}

// Like Buffer's own methods, these return the offset after what they wrote.

function setSize(target: Buffer, offset: number, bitBlockSize: number): number {
  let at = offset;
  if (bitBlockSize >= 256) {
    target[at++] = BIT_BLOCK_SIZE_IN_SHORT;
    target[at++] = bitBlockSize >> 8;
  } else if (bitBlockSize >= 64) {
    target[at++] = BIT_BLOCK_SIZE_IN_BYTE;
  }
  target[at] = bitBlockSize;
  return at + 1;
}

function setInt(target: Buffer, at: number, value: number): number {
  target[at] = value >> 24;
  target[at + 1] = value >> 16;
  target[at + 2] = value >> 8;
  target[at + 3] = value;
  return at + 4;
}

function copy(source: Buffer, start: number, end: number, target: Buffer, offset: number): number {
  if (end - start > SHORT_BYTES) return offset + source.copy(target, offset, start, end);
  let at = offset;
  for (let from = start; from < end; from++) target[at++] = source[from] ?? 0;
  return at;
}
