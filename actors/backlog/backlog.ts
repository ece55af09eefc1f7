import type { Message } from '../../model/message.js';
import type { Policy } from '../../model/settings.js';
import type { LaneSummary } from '../../model/store-operations.js';
import type { MemoryUsage } from '../system/memory-usage.js';
import { byArrival, laneFor, newCursor, rankOf, type Cursor, type Entry, type Sighting } from './entry.js';
import { Lane } from './lane.js';
import { PageCache } from './page-cache.js';
import { StoredTrack, type LoadPage } from './stored-track.js';

/**
 * The messages that wait in a queue or for a durable subscription, in the order in which they are to be served.
 * Each reader has a cursor of its own, so what one cannot take hides nothing from another.
 */
export class Backlog {
  waiting = 0;
  /** Nothing that waits expires before this time. Of messages found in the store at the start, that is unknown. */
  earliestExpiry = Infinity;
  /** Without readers, stored messages are not kept in memory. */
  hasReaders = false;
  private readonly lanes: Lane[] = [];
  private readonly cache: PageCache;

  constructor(
    private readonly policy: Policy,
    private readonly memory: MemoryUsage,
    private readonly loadPage: LoadPage,
    stored: readonly LaneSummary[],
  ) {
    this.cache = new PageCache(memory);
    for (const { lane, lastPosition, depth } of stored) {
      this.addLane(lane, lastPosition, depth);
      this.waiting += depth;
      this.earliestExpiry = 0;
    }
  }

  /** `position` is 0 for a message that is not stored. */
  add(message: Message, position: number): void {
    const lane = this.lane(laneFor(message, this.policy));
    if (position === 0) {
      this.memory.hold(message);
      lane.addTransient(message);
    } else {
      lane.stored.append(message, position, this.hasReaders);
    }
    this.waiting++;
    this.noteExpiry(message);
  }

  /** The first message that the reader has not passed over. It must be taken, if at all, before the next call. */
  peek(cursor: Cursor): Sighting {
    for (const lane of this.lanes) {
      const sighting = lane.peek(cursor);
      if (sighting !== null) return sighting;
    }
    return null;
  }

  /** The taker ends it with `release`, or with `putBack`. */
  take(entry: Entry): void {
    this.lane(entry.lane).take(entry);
    this.waiting--;
  }

  putBack(entries: readonly Entry[]): void {
    for (const lane of this.lanes) {
      const own = entries.filter((entry) => entry.lane === lane.number);
      if (own.length > 0) lane.putBack(own);
    }
    this.waiting += entries.length;
    // All of them have new keys, so a sweep that is under way will not see them.
    for (const { message } of this.returned()) this.noteExpiry(message);
  }

  release(entry: Entry): void {
    entry.isGone = true;
    this.memory.release(entry.message);
  }

  /** The store has confirmed that these rows are gone. */
  forget(lane: number, positions: readonly number[]): void {
    this.lane(lane).stored.forget(positions);
  }

  noteExpiry(message: Message): void {
    if (message.expires) this.earliestExpiry = Math.min(this.earliestExpiry, Number(message.envelope.expiration));
  }

  /** The last key of each track as of now, for a reader that must come to an end. */
  ends(): Cursor {
    const ends = newCursor();
    for (const lane of this.lanes) lane.markEnds(ends);
    return ends;
  }

  returned(): Entry[] {
    return this.lanes.flatMap((lane) => lane.returned.values());
  }

  /** The order in which the messages would be served had none been dispatched yet. */
  compare(a: Entry, b: Entry): number {
    return rankOf(a.lane, this.policy) - rankOf(b.lane, this.policy) || byArrival(a, b);
  }

  shedCache(): void {
    this.cache.shrinkTo(0);
  }

  /** Lets go of all memory, when the destination goes. */
  discard(): void {
    this.shedCache();
    for (const lane of this.lanes) {
      for (const entry of lane.returned.takeAll()) this.release(entry);
      for (const entry of lane.transient.takeAll()) this.release(entry);
    }
  }

  private lane(number: number): Lane {
    for (const lane of this.lanes) if (lane.number === number) return lane;
    return this.addLane(number, 0, 0);
  }

  private addLane(number: number, lastPosition: number, depth: number): Lane {
    const lane = new Lane(number, new StoredTrack(number, lastPosition, depth, this.cache, this.loadPage));
    this.lanes.push(lane);
    this.lanes.sort((a, b) => rankOf(a.number, this.policy) - rankOf(b.number, this.policy));
    return lane;
  }
}
