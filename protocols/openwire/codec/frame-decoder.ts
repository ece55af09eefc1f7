import { MalformedError } from '../../../model/errors.js';
import { allocateFrameBuffer } from '../../../model/message/shared-bytes.js';
import type { Command, DataStructure } from './commands.js';
import { SIZE_BYTES } from './fields.js';
import { FrameReader, intAt } from './frame-reader.js';
import { FrameScanner } from './frame-scanner.js';
import { MAX_FRAME_BYTES, MAX_HANDSHAKE_BYTES } from './limits.js';
import { describeProtocolMismatch } from './other-protocols.js';
import { typeWithCode } from './type-table.js';
import { HANDSHAKE_ENCODING, type Encoding } from './wire-settings.js';

const NOTHING = Buffer.alloc(0);

interface Chunk {
  readonly bytes: Buffer;
  next: Chunk | null;
}

/** Reads one direction of a connection, however its bytes are split. */
export class FrameDecoder {
  private stage: 'handshake' | 'negotiating' | 'open' = 'handshake';
  private reader = new FrameReader(HANDSHAKE_ENCODING);
  /** Only for frames without a size prefix. */
  private scanner: FrameScanner | null = null;
  private failure: MalformedError | null = null;

  private firstChunk: Chunk | null = null;
  private lastChunk: Chunk | null = null;
  /** How much of the first chunk is used up. */
  private offset = 0;
  /** The beginning of a frame that spans chunks. Other frames are read where they lie. */
  private gathered: Buffer = NOTHING;
  private gatheredBytes = 0;

  /** `maxFrameBytes` does not count the size prefix. Only its owner changes it, such as after a login. */
  constructor(
    public maxFrameBytes: number,
    private readonly allocate: (
      arrivedBytes: number,
      maxBytes: number,
      isExact: boolean,
    ) => Buffer = allocateFrameBuffer,
  ) {}

  /** What it holds of a frame that has yet to end. */
  get unfinishedBytes(): number {
    return this.gatheredBytes;
  }

  /** Takes the agreed settings. After the peer's WireFormatInfo, nothing more is decoded until this is called. */
  configure(settings: Encoding): void {
    this.stage = 'open';
    this.reader = new FrameReader(settings);
    this.scanner = settings.sizePrefix ? null : new FrameScanner(settings);
  }

  /** Commands may hold views of `bytes`, which must therefore never change. */
  push(bytes: Buffer): void {
    if (bytes.length === 0) return;
    const chunk: Chunk = { bytes, next: null };
    if (this.lastChunk === null) this.firstChunk = chunk;
    else this.lastChunk.next = chunk;
    this.lastChunk = chunk;
  }

  /** Returns undefined if more bytes are needed, and null for the null command. A MalformedError is final. */
  next(): Command | null | undefined {
    if (this.failure !== null) throw this.failure;
    if (this.stage === 'negotiating') return undefined;
    try {
      return this.gatheredBytes === 0 ? this.nextInPlace() : this.nextGathered();
    } catch (error) {
      if (error instanceof MalformedError) this.failure = error;
      throw error;
    }
  }

  private get limit(): number {
    return Math.min(this.maxFrameBytes, MAX_FRAME_BYTES);
  }

  private nextInPlace(): Command | null | undefined {
    const { firstChunk: chunk, offset } = this;
    if (chunk === null) return undefined;
    const length = this.measure(chunk.bytes, offset, chunk.bytes.length);
    if (offset + length > chunk.bytes.length) {
      this.gather(chunk, length);
      return this.nextGathered();
    }
    this.use(chunk, length);
    return this.read(chunk.bytes, offset, offset + length);
  }

  private nextGathered(): Command | null | undefined {
    for (;;) {
      const { gathered, gatheredBytes } = this;
      const length = this.measure(gathered, 0, gatheredBytes);
      if (length === gatheredBytes) {
        this.gathered = NOTHING;
        this.gatheredBytes = 0;
        return this.read(gathered, 0, length);
      }
      if (this.firstChunk === null) return undefined;
      this.gather(this.firstChunk, length);
    }
  }

  /** The length of the frame at `start`, if all of it lies before `end`. Otherwise a length that it has at least. */
  private measure(source: Buffer, start: number, end: number): number {
    if (this.scanner !== null) return this.checkSize(this.scanner.measure(source, start, end));
    if (end - start < SIZE_BYTES) return SIZE_BYTES;
    const size = intAt(source, start);
    if (this.stage === 'handshake' && (size < 1 || size > MAX_HANDSHAKE_BYTES)) {
      throw new MalformedError(describeProtocolMismatch(source.subarray(start, start + SIZE_BYTES)));
    }
    return SIZE_BYTES + this.checkSize(size);
  }

  private checkSize(size: number): number {
    if (size < 1) throw new MalformedError(`A frame declares a size of ${size} bytes`);
    if (size > this.limit) {
      throw new MalformedError(`A frame of at least ${size} bytes is over the limit of ${this.limit}`);
    }
    return size;
  }

  /** Moves bytes from the chunk until `length` are gathered. Room grows with what arrives, not with what is declared. */
  private gather(chunk: Chunk, length: number): void {
    const count = Math.min(length - this.gatheredBytes, chunk.bytes.length - this.offset);
    const total = this.gatheredBytes + count;
    if (total > this.gathered.length) {
      const larger = this.allocate(total, this.scanner === null ? length : this.limit, this.scanner === null);
      this.gathered.copy(larger, 0, 0, this.gatheredBytes);
      this.gathered = larger;
    }
    chunk.bytes.copy(this.gathered, this.gatheredBytes, this.offset, this.offset + count);
    this.gatheredBytes = total;
    this.use(chunk, count);
  }

  private use(chunk: Chunk, count: number): void {
    this.offset += count;
    if (this.offset < chunk.bytes.length) return;
    this.offset = 0;
    this.firstChunk = chunk.next;
    if (chunk.next === null) this.lastChunk = null;
  }

  private read(source: Buffer, start: number, end: number): Command | null {
    this.scanner?.startNextFrame();
    const codeOffset = this.scanner === null ? start + SIZE_BYTES : start;
    this.checkType(source[codeOffset] ?? 0);
    const command: DataStructure | null = this.reader.frame(source, codeOffset, end);
    if (this.stage === 'handshake') this.stage = 'negotiating';
    // Its type was checked above.
    return command as Command | null;
  }

  private checkType(code: number): void {
    const type = typeWithCode(code);
    const isOffer = type?.kind === 'WireFormatInfo';
    if (this.stage === 'handshake') {
      if (!isOffer) throw new MalformedError(`The first frame must be a WireFormatInfo, but has the type ${code}`);
    } else if (isOffer) {
      throw new MalformedError('A second WireFormatInfo is not allowed');
    } else if (type?.isCommand === false) {
      throw new MalformedError(`A frame holds the type ${type.kind}, which is not a command`);
    }
  }
}
