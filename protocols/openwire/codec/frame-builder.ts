import { ByteWriter, type BodyReference } from '../../../model/codec/byte-writer.js';
import { writeMutf8 } from '../../../model/codec/mutf8.js';
import { MalformedError } from '../../../model/errors.js';
import { BIT_BLOCK_SIZE_IN_BYTE, BIT_BLOCK_SIZE_IN_SHORT, SIZE_BYTES } from './fields.js';
import { MAX_FRAME_BYTES, MAX_SHORT } from './limits.js';

const NO_OUTPUT = new ByteWriter();

/**
 * Builds one frame in the free space after a `ByteWriter`'s end. The size and the bit block come first but are known
 * last. So the fields start at the same offset as in the previous frame of the type, and are moved if that is wrong.
 */
export class FrameBuilder {
  private out = NO_OUTPUT;
  private buffer: Buffer = NO_OUTPUT.buffer;
  /** `fieldsAt` and `end` are offsets in `buffer`. */
  private fieldsAt = 0;
  private end = 0;
  private readonly bitBlock = new Uint8Array(MAX_SHORT);
  private bitCount = 0;
  /** The bodies that are referenced instead of copied. Their offsets count from the first field. */
  private readonly references: BodyReference[] = [];
  private referredBytes = 0;
  /** The length of the previous frame's head, by type code. */
  private readonly lastHeadBytes = new Uint16Array(256);

  /** Where the next field goes, counted from the first. */
  get offset(): number {
    return this.end - this.fieldsAt;
  }

  /** The caller must call `clear` afterwards. The length of `out` does not change until `finish` succeeds. */
  begin(code: number, out: ByteWriter): void {
    const headBytes = this.lastHeadBytes[code] ?? 0;
    out.reserve(headBytes);
    this.out = out;
    this.buffer = out.buffer;
    this.fieldsAt = this.end = out.end + headBytes;
  }

  bit(isSet: boolean): void {
    const bit = this.bitCount++;
    if (isSet) this.bitBlock[bit >> 3] = (this.bitBlock[bit >> 3] ?? 0) | (1 << (bit & 7));
  }

  byte(value: number): void {
    const at = this.claim(1);
    this.buffer[at] = value;
  }

  short(value: number): void {
    const at = this.claim(2);
    setShort(this.buffer, at, value);
  }

  /** `offset` is an earlier value of `this.offset`. */
  replaceShort(offset: number, value: number): void {
    setShort(this.buffer, this.fieldsAt + offset, value);
  }

  int(value: number): void {
    const at = this.claim(4);
    setInt(this.buffer, at, value);
  }

  /** Writes a 16-bit byte count and the text, and returns the count. */
  text(text: string): number {
    const start = this.claim(2 + text.length * 3) + 2;
    this.end = writeMutf8(text, this.buffer, start);
    setShort(this.buffer, start - 2, this.end - start);
    return this.end - start;
  }

  bytes(bytes: Uint8Array): void {
    checkSize(this.offset + this.referredBytes + bytes.length);
    if (this.out.wouldReferTo(bytes)) {
      this.references.push({ at: this.offset, bytes });
      this.referredBytes += bytes.length;
      return;
    }
    const at = this.claim(bytes.length);
    this.buffer.set(bytes, at);
  }

  finish(code: number, hasSizePrefix: boolean, hasBitBlock: boolean): void {
    const blockBytes = (this.bitCount + 7) >> 3;
    if (blockBytes > MAX_SHORT) throw new MalformedError(`The bit block is longer than ${MAX_SHORT} bytes`);
    const prefixBytes = hasSizePrefix ? SIZE_BYTES : 0;
    const headBytes = prefixBytes + 1 + (hasBitBlock ? widthOfSize(blockBytes) + blockBytes : 0);
    const size = checkSize(headBytes - prefixBytes + this.offset + this.referredBytes);
    if (this.out.end + headBytes !== this.fieldsAt) this.moveFields(headBytes);
    this.lastHeadBytes[code] = headBytes;

    const { buffer, bitBlock, out } = this;
    if (hasSizePrefix) setInt(buffer, out.end, size);
    buffer[out.end + prefixBytes] = code;
    if (hasBitBlock) {
      const blockAt = setSize(buffer, out.end + prefixBytes + 1, blockBytes);
      for (let index = 0; index < blockBytes; index++) buffer[blockAt + index] = bitBlock[index] ?? 0;
    }
    if (this.referredBytes > 0) {
      for (const { at, bytes } of this.references) out.references?.push({ at: out.length + headBytes + at, bytes });
    }
    out.end = this.end;
  }

  clear(): void {
    if (this.referredBytes > 0) this.references.length = this.referredBytes = 0;
    // The bit block has only a few bytes, so a loop is cheaper than `fill`.
    for (let index = 0; index * 8 < this.bitCount; index++) this.bitBlock[index] = 0;
    this.bitCount = 0;
    this.out = NO_OUTPUT;
    this.buffer = NO_OUTPUT.buffer;
  }

  /** Reserves `count` bytes and returns their offset. The call may replace `buffer`. */
  private claim(count: number): number {
    if (this.end + count > this.buffer.length) this.grow(count);
    const at = this.end;
    this.end = at + count;
    return at;
  }

  private grow(count: number): void {
    const { out } = this;
    const { length } = out;
    // Count the partial frame as written for now, so that `reserve` copies it to the new buffer.
    out.end = this.end;
    try {
      out.reserve(count);
      this.fieldsAt = out.end - this.offset;
      this.end = out.end;
      this.buffer = out.buffer;
    } finally {
      out.truncate(length);
    }
  }

  private moveFields(headBytes: number): void {
    const fieldBytes = this.offset;
    this.claim(headBytes);
    const target = this.out.end + headBytes;
    this.buffer.copyWithin(target, this.fieldsAt, this.fieldsAt + fieldBytes);
    this.fieldsAt = target;
    this.end = target + fieldBytes;
  }
}

function checkSize(size: number): number {
  if (size > MAX_FRAME_BYTES) throw new MalformedError(`The frame is longer than ${MAX_FRAME_BYTES} bytes`);
  return size;
}

function widthOfSize(bitBlockSize: number): number {
  if (bitBlockSize < 64) return 1;
  return bitBlockSize < 256 ? 2 : 3;
}

/** Writes the size of the bit block and returns the offset after it. */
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

function setShort(target: Buffer, at: number, value: number): void {
  target[at] = value >> 8;
  target[at + 1] = value;
}

function setInt(target: Buffer, at: number, value: number): void {
  target[at] = value >> 24;
  target[at + 1] = value >> 16;
  target[at + 2] = value >> 8;
  target[at + 3] = value;
}
