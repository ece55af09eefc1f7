import { invariant } from '../../model/errors.js';
import type { Doorbell } from './doorbell.js';

/*
 * A ring carries records from one writer to one reader. Its memory:
 *
 *     byte   0  WRITTEN         bytes ever published; only the writer changes it
 *     byte 128  READ            bytes ever consumed; only the reader changes it
 *     byte 256  WRITER_WAITING  1 while the writer waits for room
 *     byte 384  the data, whose length is a power of two
 *
 * The data is a stream of frames: a header with the record's length, the record, and padding. Each side touches the
 * data first and then stores its counter atomically, so the other side never meets bytes that are still in use.
 * The counters wrap at 2^32, which the capacity divides; only their difference and their low bits are ever used.
 */

/** Some processors have cache lines of 128 bytes, and others fetch 64-byte lines in pairs. */
const CACHE_LINE_BYTES = 128;
const WORDS_PER_LINE = CACHE_LINE_BYTES / Int32Array.BYTES_PER_ELEMENT;
const WRITTEN = 0;
const READ = WORDS_PER_LINE;
const WRITER_WAITING = 2 * WORDS_PER_LINE;
const DATA_OFFSET = 3 * CACHE_LINE_BYTES;

/**
 * V8 copies shared memory by words only when source and target are aligned. Alignment also stops a header from
 * wrapping.
 */
const ALIGNMENT_BYTES = 8;
const HEADER_BYTES = ALIGNMENT_BYTES;
const MAX_CAPACITY_BYTES = 2 ** 30;

/** The capacity is rounded up to a power of two. */
export function createRing(capacityBytes: number): SharedArrayBuffer {
  invariant(capacityBytes > 0 && capacityBytes <= MAX_CAPACITY_BYTES, 'a ring holds from 1 byte to 1 GiB');
  let capacity = HEADER_BYTES;
  while (capacity < capacityBytes) capacity *= 2;
  return new SharedArrayBuffer(DATA_OFFSET + capacity);
}

function aligned(bytes: number): number {
  return Math.ceil(bytes / ALIGNMENT_BYTES) * ALIGNMENT_BYTES;
}

/** A ring's memory, with the data addressed by counter values. */
class RingMemory {
  readonly counters: Int32Array;
  readonly capacity: number;
  private readonly data: Uint8Array;
  private readonly headers: DataView;

  constructor(memory: SharedArrayBuffer) {
    this.counters = new Int32Array(memory, 0, DATA_OFFSET / Int32Array.BYTES_PER_ELEMENT);
    this.data = new Uint8Array(memory, DATA_OFFSET);
    this.headers = new DataView(memory, DATA_OFFSET);
    this.capacity = this.data.length;
  }

  lengthAt(counter: number): number {
    return this.headers.getUint32(this.offsetOf(counter), true);
  }

  setLengthAt(counter: number, length: number): void {
    this.headers.setUint32(this.offsetOf(counter), length, true);
  }

  copyIn(counter: number, source: Uint8Array): void {
    const offset = this.offsetOf(counter);
    const untilEnd = this.capacity - offset;
    if (source.length <= untilEnd) {
      this.data.set(source, offset);
    } else {
      this.data.set(source.subarray(0, untilEnd), offset);
      this.data.set(source.subarray(untilEnd));
    }
  }

  copyOut(counter: number, length: number, target: Uint8Array, targetOffset: number): void {
    const offset = this.offsetOf(counter);
    const first = Math.min(length, this.capacity - offset);
    target.set(this.data.subarray(offset, offset + first), targetOffset);
    if (first < length) target.set(this.data.subarray(0, length - first), targetOffset + first);
  }

  private offsetOf(counter: number): number {
    return counter & (this.capacity - 1);
  }
}

interface PendingFrame {
  rest: Buffer;
  next: PendingFrame | null;
}

export class RingWriter {
  private readonly ring: RingMemory;
  private written: number;
  /** A lower bound on the free bytes. The reader's counter is loaded only when this bound is too small. */
  private knownRoom = 0;
  private publishedSinceFlush = false;
  private firstPending: PendingFrame | null = null;
  private lastPending: PendingFrame | null = null;
  private pendingBytes = 0;

  constructor(
    memory: SharedArrayBuffer,
    private readonly readerDoorbell: Doorbell,
  ) {
    this.ring = new RingMemory(memory);
    this.written = Atomics.load(this.ring.counters, WRITTEN);
  }

  /** The bytes that wait for room in the ring, framing included. */
  get backlogBytes(): number {
    return this.pendingBytes;
  }

  /** Copies a record of any size, so the caller may reuse its bytes. Only `flush` wakes the reader. */
  write(record: Uint8Array): void {
    const frameBytes = HEADER_BYTES + aligned(record.length);
    if (this.firstPending !== null || this.roomFor(frameBytes) < frameBytes) {
      this.addPending(record, frameBytes);
      return;
    }
    this.ring.setLengthAt(this.written, record.length);
    this.ring.copyIn(this.written + HEADER_BYTES, record);
    this.publish(frameBytes);
  }

  /**
   * If frames are still pending afterwards, the writer's doorbell rings when there is room, and the writer must flush
   * again.
   */
  flush(): void {
    if (!this.writePendingFrames()) {
      // The writer sets the flag and then reads READ; the reader stores READ and then reads the flag. So either this
      // second attempt sees the room that the reader made, or the reader sees the flag.
      Atomics.store(this.ring.counters, WRITER_WAITING, 1);
      if (this.writePendingFrames()) Atomics.store(this.ring.counters, WRITER_WAITING, 0);
    }
    if (this.publishedSinceFlush) {
      this.publishedSinceFlush = false;
      this.readerDoorbell.ring();
    }
  }

  private addPending(record: Uint8Array, frameBytes: number): void {
    const frame = Buffer.allocUnsafe(frameBytes);
    frame.writeUInt32LE(record.length);
    frame.set(record, HEADER_BYTES);
    const pending: PendingFrame = { rest: frame, next: null };
    if (this.lastPending === null) this.firstPending = pending;
    else this.lastPending.next = pending;
    this.lastPending = pending;
    this.pendingBytes += frameBytes;
  }

  /** Returns whether all pending frames fitted into the ring. */
  private writePendingFrames(): boolean {
    for (let pending = this.firstPending; pending !== null; pending = this.firstPending) {
      const pieceBytes = this.roomFor(pending.rest.length);
      if (pieceBytes === 0) return false;
      this.ring.copyIn(this.written, pending.rest.subarray(0, pieceBytes));
      this.publish(pieceBytes);
      this.pendingBytes -= pieceBytes;
      if (pieceBytes === pending.rest.length) this.firstPending = pending.next;
      else pending.rest = pending.rest.subarray(pieceBytes);
    }
    this.lastPending = null;
    return true;
  }

  /** How many of the wanted bytes fit now. */
  private roomFor(wantedBytes: number): number {
    if (this.knownRoom < wantedBytes) {
      const unread = (this.written - Atomics.load(this.ring.counters, READ)) | 0;
      this.knownRoom = this.ring.capacity - unread;
    }
    return Math.min(wantedBytes, this.knownRoom);
  }

  private publish(bytes: number): void {
    this.written = (this.written + bytes) | 0;
    this.knownRoom -= bytes;
    this.publishedSinceFlush = true;
    Atomics.store(this.ring.counters, WRITTEN, this.written);
  }
}

export class RingReader {
  private readonly ring: RingMemory;
  private read: number;
  /** A record of which only the first `arrivedBytes` have been read. */
  private unfinished: Buffer | null = null;
  private arrivedBytes = 0;

  constructor(
    memory: SharedArrayBuffer,
    private readonly writerDoorbell: Doorbell,
  ) {
    this.ring = new RingMemory(memory);
    this.read = Atomics.load(this.ring.counters, READ);
  }

  get unreadBytes(): number {
    return (Atomics.load(this.ring.counters, WRITTEN) - this.read) | 0;
  }

  /** Passes `onRecord` a private copy of each record that was completely published before this call. */
  drain(onRecord: (record: Buffer) => void): void {
    const { counters } = this.ring;
    const written = Atomics.load(counters, WRITTEN);
    if (written === this.read) return;
    try {
      while (this.read !== written) {
        const record = this.takePiece(written);
        Atomics.store(counters, READ, this.read);
        if (record !== null) onRecord(record);
      }
    } finally {
      if (Atomics.compareExchange(counters, WRITER_WAITING, 1, 0) === 1) this.writerDoorbell.ring();
    }
  }

  /** Reads the published part of the next record, and returns the record if it is now complete. */
  private takePiece(written: number): Buffer | null {
    const record = this.unfinished ?? this.startRecord();
    const missingBytes = record.length - this.arrivedBytes;
    const pieceBytes = Math.min(missingBytes, (written - this.read) | 0);
    this.ring.copyOut(this.read, pieceBytes, record, this.arrivedBytes);
    this.read = (this.read + aligned(pieceBytes)) | 0;
    this.arrivedBytes += pieceBytes;
    this.unfinished = pieceBytes < missingBytes ? record : null;
    return this.unfinished === null ? record : null;
  }

  private startRecord(): Buffer {
    const record = Buffer.allocUnsafe(this.ring.lengthAt(this.read));
    this.read = (this.read + HEADER_BYTES) | 0;
    this.arrivedBytes = 0;
    return record;
  }
}
