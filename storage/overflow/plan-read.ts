import type { SpoolRequest } from '../../model/store/overflow-operations.js';
import { HEADER_BYTES } from './record-codec.js';
import type { SegmentFile } from './segment-file.js';
import type { Segment } from './segment.js';

/** Neighbouring blocks are read together until they reach this size, or the page's. */
const EXTENT_BYTES = 1024 * 1024;

/** The byte range of one file read, and the positions wanted from it. */
export interface Extent {
  readonly file: SegmentFile;
  readonly start: number;
  end: number;
  readonly positions: number[];
}

/** Plans enough reads to fill the page. It may plan more, since the index has the lengths of blocks, not messages. */
export function planRead(segments: Iterable<Segment>, { from, to, maxMessages, maxBytes }: SpoolRequest): Extent[] {
  const extentBytes = Math.min(EXTENT_BYTES, maxBytes);
  const extents: Extent[] = [];
  let messageCount = 0;
  let certainBytes = 0;
  for (const segment of segments) {
    if (segment.firstPosition > to) break;
    const { file } = segment;
    for (const [{ start, end, count }, positions] of segment.blocksBetween(from, to)) {
      messageCount += positions.length;
      if (positions.length === count) certainBytes += end - start - count * HEADER_BYTES;
      const last = extents.at(-1);
      if (last?.file === file && last.end === start && last.end - last.start < extentBytes) {
        last.end = end;
        last.positions.push(...positions);
      } else {
        extents.push({ file, start, end, positions });
      }
      if (messageCount >= maxMessages || certainBytes >= maxBytes) return extents;
    }
  }
  return extents;
}
