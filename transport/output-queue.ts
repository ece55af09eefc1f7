import type { ByteWriter } from '../model/codec/byte-writer.js';
import { SequenceList } from '../model/support/sequence-list.js';
import type { FrameMemory } from './frame-memory.js';

/** A contiguous part of a client's output. */
export interface OutputSegment {
  readonly bytes: Uint8Array;
  /** Whether the segment is a message body, which other clients' frames may also refer to. */
  readonly isBody: boolean;
  /** All segments that were taken from the writer in the same call, in order. */
  readonly group: readonly OutputSegment[];
}

/**
 * Queues one client's output while it contains large bodies. Bodies go to the socket in pieces, because TLS and other
 * streams copy their input, and because a write of megabytes for each subscriber would stall the shard.
 */
export class OutputQueue {
  bytes = 0;
  /** The queued bytes without the bodies, which are counted once for all clients. */
  ownBytes = 0;
  private readonly segments = new SequenceList<OutputSegment & { readonly key: number }>();
  private lastKey = 0;
  /** How much of the first segment has been sent. */
  private offset = 0;

  constructor(private readonly memory: FrameMemory) {
    memory.largeBodyWriters++;
  }

  takeFrom(output: ByteWriter): void {
    const written = output.take();
    const group: OutputSegment[] = [];
    let start = 0;
    for (const { at, bytes } of output.references?.splice(0) ?? []) {
      this.add(written.subarray(start, at), false, group);
      this.add(bytes, true, group);
      start = at;
    }
    this.add(written.subarray(start), false, group);
  }

  /** Passes the next pieces to `send`. `endsGroup` is true for the last piece of a segment group. */
  sendSome(send: (piece: Uint8Array, segment: OutputSegment, endsGroup: boolean) => void): void {
    let room = this.memory.pieceBytes;
    for (let segment = this.segments.first; segment && room > 0; segment = this.segments.first) {
      const { bytes, isBody, group } = segment;
      const piece = isBody ? bytes.subarray(this.offset, this.offset + room) : bytes;
      room -= piece.length;
      this.bytes -= piece.length;
      this.offset += piece.length;
      const isWhole = this.offset === bytes.length;
      if (isWhole) this.remove(segment);
      send(piece, segment, isWhole && segment === group.at(-1));
    }
  }

  /** Releases the unsent segments. */
  close(): void {
    for (const segment of this.segments.values()) this.remove(segment);
    this.memory.largeBodyWriters--;
  }

  private add(bytes: Uint8Array, isBody: boolean, group: OutputSegment[]): void {
    if (bytes.length === 0) return;
    const segment = { bytes, isBody, group, key: ++this.lastKey };
    group.push(segment);
    this.segments.push(segment.key, segment);
    this.bytes += bytes.length;
    if (isBody) this.memory.retain(bytes);
    else this.ownBytes += bytes.length;
  }

  private remove({ bytes, isBody, key }: OutputSegment & { readonly key: number }): void {
    this.segments.remove(key);
    this.offset = 0;
    if (isBody) this.memory.release(bytes);
    else this.ownBytes -= bytes.length;
  }
}
