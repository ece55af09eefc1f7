import type { Header, StompCommand } from './frame.js';

const MAX_BYTES = 2048;

/** The part of a frame before its body. */
export interface FrameHead {
  readonly command: StompCommand;
  readonly headers: Header[];
  readonly headBytes: number;
  readonly contentLength: number | null;
}

/** Many producers begin every frame with the same bytes. Once a head has repeated, one comparison parses it. */
export class FrameHeadCache {
  private lastHeaders: readonly Header[] = [];
  private known: { readonly head: FrameHead; readonly bytes: Buffer } | null = null;

  /** The length of the head that `match` has just returned. */
  get length(): number {
    return this.known?.bytes.length ?? 0;
  }

  match(chunk: Buffer, start: number): FrameHead | null {
    const { known } = this;
    if (known === null) return null;
    const end = start + known.bytes.length;
    if (end > chunk.length) return null;
    if (known.bytes.compare(chunk, start, end) === 0) return known.head;
    this.known = null;
    return null;
  }

  /** Caches a head that equals the previous head. The decoder reuses repeated headers, so identity is enough. */
  remember(head: FrameHead, chunk: Buffer, start: number, end: number): void {
    const { lastHeaders } = this;
    const { headers } = head;
    this.lastHeaders = end - start <= MAX_BYTES ? headers : [];
    const isRepeat =
      headers.length === lastHeaders.length && headers.every((header, place) => header === lastHeaders[place]);
    if (isRepeat && end - start <= MAX_BYTES) this.known = { head, bytes: Buffer.from(chunk.subarray(start, end)) };
  }
}
