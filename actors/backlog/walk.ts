import type { Backlog } from './backlog.js';
import { LOADING, newCursor, type Cursor, type Sighting } from './entry.js';

/** How many messages a destination looks at before others get a turn; fewer where its selectors are costly. */
export const STEP_BUDGET = 8192;

/** A reader that sees what waited when it began, and nothing that arrived or came back later. */
export class Walk {
  readonly cursor: Cursor = newCursor();
  private readonly ends: Cursor;

  constructor(private readonly backlog: Backlog) {
    this.ends = backlog.ends();
  }

  peek(): Sighting {
    for (;;) {
      const sighting = this.backlog.peek(this.cursor);
      if (sighting === null || sighting === LOADING || sighting.key <= (this.ends[sighting.track] ?? 0))
        return sighting;
      this.leaveOut(sighting.track);
    }
  }

  leaveOut(track: number): void {
    this.cursor[track] = Infinity;
  }
}
