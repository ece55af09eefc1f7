import { invariant } from '../../model/errors.js';
import type { Doorbell } from './doorbell.js';

/*
 * A ring carries records from one writer to one reader. Its memory:
 *
 *     byte   0  WRITTEN         bytes ever published; only the writer changes it
 *     byte 128  READ            bytes ever consumed; only the reader changes it
 *     byte 256  WRITER_WAITING  1 while the writer wants to hear of room
 *     byte 384  the data, whose length is a power of two
 *
 * The data is a stream of frames: a header with the record's length, the record, and padding. Each side touches the
 * data first and then stores its counter atomically, so the other side never meets bytes that are still in use.
 * The counters wrap at 2^32, which the capacity divides; only their difference and their low bits are ever used.
 */

/** Some processors have lines of 128 bytes, and others fetch lines of 64 in pairs. */
const CACHE_LINE_BYTES = 128;
const WORDS_PER_LINE = CACHE_LINE_BYTES / Int32Array.BYTES_PER_ELEMENT;
const WRITTEN = 0;
const READ = WORDS_PER_LINE;
const WRITER_WAITING = 2 * WORDS_PER_LINE;
const DATA_OFFSET = 3 * CACHE_LINE_BYTES;

/** V8 copies shared memory a word at a time only when both ends are aligned. It also keeps a header in one piece. */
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

interface KeptFrame {
  rest: Buffer;
  next: KeptFrame | null;
}

export class RingWriter {
  private readonly ring: RingMemory;
  private written: number;
  /** At most the real room; the reader's counter is consulted only when this is too little. */
  private knownRoom = 0;
  private publishedSinceFlush = false;
  private firstKept: KeptFrame | null = null;
  private lastKept: KeptFrame | null = null;
  private keptBytes = 0;

  constructor(
    memory: SharedArrayBuffer,
    private readonly readerBell: Doorbell,
  ) {
    this.ring = new RingMemory(memory);
    this.written = Atomics.load(this.ring.counters, WRITTEN);
  }

  /** The bytes that wait for room in the ring, framing included. */
  get backlogBytes(): number {
    return this.keptBytes;
  }

  /** Takes a record of any size, and is done with its bytes on return. The reader is woken only by `flush`. */
  write(record: Uint8Array): void {
    const frameBytes = HEADER_BYTES + aligned(record.length);
    if (this.firstKept !== null || this.roomFor(frameBytes) < frameBytes) {
      this.keep(record, frameBytes);
      return;
    }
    this.ring.setLengthAt(this.written, record.length);
    this.ring.copyIn(this.written + HEADER_BYTES, record);
    this.publish(frameBytes);
  }

  /** If it leaves a backlog, the writer's doorbell rings when there is room, and it has to be called again. */
  flush(): void {
    if (!this.moveKeptFrames()) {
      // The writer sets the flag and then reads READ; the reader stores READ and then reads the flag. So either this
      // second attempt sees the room that the reader made, or the reader sees the flag.
      Atomics.store(this.ring.counters, WRITER_WAITING, 1);
      if (this.moveKeptFrames()) Atomics.store(this.ring.counters, WRITER_WAITING, 0);
    }
    if (this.publishedSinceFlush) {
      this.publishedSinceFlush = false;
      this.readerBell.ring();
    }
  }

  private keep(record: Uint8Array, frameBytes: number): void {
    const frame = Buffer.allocUnsafe(frameBytes);
    frame.writeUInt32LE(record.length);
    frame.set(record, HEADER_BYTES);
    const kept: KeptFrame = { rest: frame, next: null };
    if (this.lastKept === null) this.firstKept = kept;
    else this.lastKept.next = kept;
    this.lastKept = kept;
    this.keptBytes += frameBytes;
  }

  /** Says whether all of them went in. */
  private moveKeptFrames(): boolean {
    for (let kept = this.firstKept; kept !== null; kept = this.firstKept) {
      const pieceBytes = this.roomFor(kept.rest.length);
      if (pieceBytes === 0) return false;
      this.ring.copyIn(this.written, kept.rest.subarray(0, pieceBytes));
      this.publish(pieceBytes);
      this.keptBytes -= pieceBytes;
      if (pieceBytes === kept.rest.length) this.firstKept = kept.next;
      else kept.rest = kept.rest.subarray(pieceBytes);
    }
    this.lastKept = null;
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
  /** A record of which only the first `arrivedBytes` have come. */
  private unfinished: Buffer | null = null;
  private arrivedBytes = 0;

  constructor(
    memory: SharedArrayBuffer,
    private readonly writerBell: Doorbell,
  ) {
    this.ring = new RingMemory(memory);
    this.read = Atomics.load(this.ring.counters, READ);
  }

  get unreadBytes(): number {
    return (Atomics.load(this.ring.counters, WRITTEN) - this.read) | 0;
  }

  /** Hands over a private copy of each record that had been published whole when it was called. */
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
      if (Atomics.compareExchange(counters, WRITER_WAITING, 1, 0) === 1) this.writerBell.ring();
    }
  }

  /** Takes what has been published of the next record, and returns the record if that completes it. */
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
