const INITIAL_BYTES = 8 * 1024;
const NOTHING = Buffer.alloc(0);

/** A shorter byte string costs less to copy than to keep track of. */
export const MIN_REFERENCE_BYTES = 32 * 1024;

/** Bytes that belong among those written, and have not been copied there. They never change. */
export interface BodyReference {
  /** The writer's `length` at their place. */
  readonly at: number;
  readonly bytes: Uint8Array;
}

/**
 * A growing buffer that is written at its end. Codecs call `reserve`, fill `buffer` from `end`, and advance `end`.
 * It holds no memory until the first write, so an idle connection costs none.
 */
export class ByteWriter {
  buffer: Buffer = NOTHING;
  end = 0;
  /** Bytes before this offset were handed out by `take` and must stay as they are. */
  private start = 0;

  /** Given a list, the writer's owner takes long bodies from there, so that many frames can share one. */
  constructor(readonly references: BodyReference[] | null = null) {}

  /** Without what is only referred to. */
  get length(): number {
    return this.end - this.start;
  }

  /** Makes room for `count` more bytes. This may move them all: remember places as `length`, never as `end`. */
  reserve(count: number): void {
    if (this.end + count <= this.buffer.length) return;
    const { length } = this;
    this.moveTo(Buffer.allocUnsafeSlow(Math.max(INITIAL_BYTES, length * 4, length + count + 1024)));
  }

  /** For an owner that decides itself how the room grows. */
  moveTo(larger: Buffer): void {
    const { length } = this;
    this.buffer.copy(larger, 0, this.start, this.end);
    this.buffer = larger;
    this.start = 0;
    this.end = length;
  }

  /** The offset in `buffer` of the place that was the end when `length` had this value. */
  offsetOf(length: number): number {
    return this.start + length;
  }

  /** Forgets what was written since `length` had this value. */
  truncate(length: number): void {
    this.end = this.start + length;
  }

  byte(value: number): void {
    this.reserve(1);
    this.buffer[this.end++] = value;
  }

  bytes(source: Uint8Array): void {
    this.reserve(source.length);
    this.buffer.set(source, this.end);
    this.end += source.length;
  }

  /** For bytes that never change. */
  body(source: Uint8Array): void {
    if (this.wouldReferTo(source)) this.references?.push({ at: this.length, bytes: source });
    else this.bytes(source);
  }

  wouldReferTo(source: Uint8Array): boolean {
    return source.length >= MIN_REFERENCE_BYTES && this.references !== null;
  }

  utf8(text: string): void {
    this.reserve(text.length * 3);
    this.end += this.buffer.write(text, this.end);
  }

  /** Hands out what was written, without a copy. */
  take(): Buffer {
    const written = this.buffer.subarray(this.start, this.end);
    this.start = this.end;
    return written;
  }

  /** Says that nobody needs what was taken any more, so that its place can be used again. */
  reclaim(): void {
    if (this.length === 0) this.start = this.end = 0;
  }

  /** Lets go of the spare room, unless something is waiting to be taken. */
  release(): void {
    if (this.length > 0) return;
    this.buffer = NOTHING;
    this.start = this.end = 0;
  }
}
