import { UNRANKED_LANE } from '../../model/store-operations.js';
import type { Backlog } from './backlog.js';
import { LOADING, RETURNED, trackOf, type Entry, type Sighting } from './entry.js';
import type { Walk } from './walk.js';

/** A walk that also sees what has been dispatched, each message in the place that it had before. */
export class FullWalk {
  /** The next to be seen is last. */
  private readonly dispatched: Entry[];
  /** One that has been seen may go back to its old place on disk, where the walk meets it again. */
  private readonly seen = new Set<string>();

  /** `dispatched` is what consumers have, and what has come back from them. */
  constructor(
    private readonly backlog: Backlog,
    private readonly walk: Walk,
    dispatched: readonly Entry[],
  ) {
    for (let lane = 0; lane <= UNRANKED_LANE; lane++) walk.leaveOut(trackOf(lane, RETURNED));
    this.dispatched = dispatched.toSorted((a, b) => backlog.compare(b, a));
  }

  /** An entry that had been dispatched may have gone since, or be on disk alone. */
  peek(): Sighting {
    const waiting = this.peekUnseen();
    const dispatched = this.dispatched.at(-1);
    if (dispatched === undefined || waiting === LOADING) return waiting;
    return waiting === null || this.backlog.compare(dispatched, waiting) < 0 ? dispatched : waiting;
  }

  passOver(entry: Entry): void {
    if (entry !== this.dispatched.at(-1)) return this.walk.passOver(entry);
    this.dispatched.pop();
    if (entry.isOnDisk) this.seen.add(placeOf(entry));
  }

  private peekUnseen(): Sighting {
    for (;;) {
      const sighting = this.walk.peek();
      if (sighting === null || sighting === LOADING || this.seen.size === 0) return sighting;
      if (!this.seen.has(placeOf(sighting))) return sighting;
      this.walk.passOver(sighting);
    }
  }
}

function placeOf({ lane, position, serial }: Entry): string {
  return `${lane} ${position} ${serial}`;
}
