import type { Backlog } from './backlog.js';
import {
  LOADING,
  newCursor,
  advancePast,
  STORED,
  trackOf,
  TRANSIENT,
  type Cursor,
  type Entry,
  type PeekResult,
} from './entry.js';

/** Iterates over the messages that were waiting when it was created. Later arrivals and returns are left out. */
export class BacklogIterator {
  constructor(
    private readonly backlog: Backlog,
    readonly cursor: Cursor = newCursor(),
    readonly ends: Cursor = backlog.endCursor(),
  ) {}

  peek(): PeekResult {
    for (;;) {
      const next = this.backlog.peek(this.cursor);
      if (next === null || next === LOADING || next.key <= (this.ends[next.track] ?? 0)) return next;
      this.skipTrack(next.track);
    }
  }

  /** Whether the message had arrived when the iterator was created. */
  includes({ lane, isStored, diskKey }: Entry): boolean {
    return diskKey <= (this.ends[trackOf(lane, isStored ? STORED : TRANSIENT)] ?? 0);
  }

  advancePast(entry: Entry): void {
    advancePast(this.cursor, entry);
  }

  skipTrack(track: number): void {
    this.cursor[track] = Infinity;
  }
}
