import type { Message } from '../../model/message.js';
import { SequenceList } from '../system/sequence-list.js';
import {
  byArrival,
  Entry,
  LOADING,
  RETURNED,
  STORED,
  trackOf,
  TRANSIENT,
  type Cursor,
  type Sighting,
} from './entry.js';
import type { StoredTrack } from './stored-track.js';

/** The waiting messages of one priority: first those that came back, then the rest as they arrived, stored or not. */
export class Lane {
  readonly returned = new SequenceList<Entry>();
  readonly transient = new SequenceList<Entry>();
  private readonly returnedTrack: number;
  private readonly storedTrack: number;
  private readonly transientTrack: number;
  private lastKey = 0;

  constructor(
    readonly number: number,
    readonly stored: StoredTrack,
  ) {
    this.returnedTrack = trackOf(number, RETURNED);
    this.storedTrack = trackOf(number, STORED);
    this.transientTrack = trackOf(number, TRANSIENT);
  }

  addTransient(message: Message): void {
    const key = ++this.lastKey;
    this.transient.push(key, new Entry(message, this.number, this.stored.last, key, this.transientTrack, key));
  }

  /** All returned messages get new keys, beyond every cursor, so every reader looks at them again. */
  putBack(entries: readonly Entry[]): void {
    for (const entry of this.returned.takeAll().concat(entries).toSorted(byArrival)) {
      entry.track = this.returnedTrack;
      entry.key = ++this.lastKey;
      this.returned.push(entry.key, entry);
    }
  }

  peek(cursor: Cursor): Sighting {
    const returned = this.peekAt(this.returned, this.returnedTrack, cursor);
    if (returned !== null) return returned;
    const transient = this.peekAt(this.transient, this.transientTrack, cursor);
    const stored = this.stored.peek(cursor);
    if (transient === null || stored === null) return transient ?? stored;
    const nextStored = stored === LOADING ? (cursor[this.storedTrack] ?? 0) : stored.position;
    return transient.position < nextStored ? transient : stored;
  }

  take(entry: Entry): void {
    if (entry.track === this.transientTrack) this.transient.remove(entry.key);
    else if (entry.track === this.storedTrack) this.stored.take(entry);
    else this.returned.remove(entry.key);
  }

  /** Notes in `ends` the last key of each track. */
  markEnds(ends: Cursor): void {
    ends[this.returnedTrack] = ends[this.transientTrack] = this.lastKey;
    ends[this.storedTrack] = this.stored.last;
  }

  private peekAt(list: SequenceList<Entry>, track: number, cursor: Cursor): Entry | null {
    if (list.size === 0) return null;
    const entry = list.firstFrom(cursor[track] ?? 0);
    cursor[track] = entry?.key ?? this.lastKey + 1;
    return entry ?? null;
  }
}
