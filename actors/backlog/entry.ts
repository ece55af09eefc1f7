import { MAX_PRIORITY } from '../../model/message/envelope.js';
import { invariant } from '../../model/errors.js';
import { MESSAGE_OVERHEAD_BYTES, type Message } from '../../model/message/message.js';
import type { Policy } from '../../model/settings/settings.js';
import { NO_PRIORITY_LANE } from '../../model/store/store-operations.js';

// A lane keeps its waiting messages on three tracks. Tracks are numbered across all lanes.
export const RETURNED = 0;
export const STORED = 1;
export const TRANSIENT = 2;
const TRACKS_PER_LANE = 3;
export const TRACK_COUNT = (NO_PRIORITY_LANE + 1) * TRACKS_PER_LANE;

export function trackOf(lane: number, kind: number): number {
  return lane * TRACKS_PER_LANE + kind;
}

/** One message in one backlog. */
export class Entry {
  redeliveries = 0;
  /** It has been consumed or dropped. */
  isGone = false;
  /** It is in an overflow file. */
  isSpilled = false;
  readonly expires: boolean;
  /** Kept when the message is unloaded. Null if it never was loaded. */
  private unloadedArrival: number | null = null;

  private constructor(
    /** Null while it is with a consumer and only on disk, to spare memory. */
    public loaded: Message | null,
    readonly lane: number,
    /** Its position in the store or, if it is not stored, that of the last stored message before it. */
    readonly position: number,
    /** 0 if it is stored; otherwise it rises with each arrival. */
    readonly serial: number,
    /** Where it waits. */
    public track: number,
    public key: number,
    /** Its length in the store or, if it is not stored, that of its contents. */
    readonly bytes: number,
  ) {
    this.expires = loaded?.expires ?? true;
  }

  static stored(message: Message | null, lane: number, position: number, bytes = message?.packed.length ?? 0): Entry {
    return new Entry(message, lane, position, 0, trackOf(lane, STORED), position, bytes);
  }

  static transient(message: Message | null, lane: number, after: number, serial: number): Entry {
    const bytes = message === null ? 0 : message.size - MESSAGE_OVERHEAD_BYTES;
    return new Entry(message, lane, after, serial, trackOf(lane, TRANSIENT), serial, bytes);
  }

  get message(): Message {
    invariant(this.loaded, 'a message that waits is loaded');
    return this.loaded;
  }

  /** Infinity if that is not known. */
  get arrivedAt(): number {
    return this.loaded?.envelope.brokerInTime ?? this.unloadedArrival ?? Infinity;
  }

  unload(): void {
    this.unloadedArrival = this.arrivedAt;
    this.loaded = null;
  }

  get isStored(): boolean {
    return this.serial === 0;
  }

  get isOnDisk(): boolean {
    return this.serial === 0 || this.isSpilled;
  }

  /** Its key in the store or the overflow file. */
  get diskKey(): number {
    return this.serial === 0 ? this.position : this.serial;
  }
}

/** Where a message stands in its backlog's order. */
export type EntryOrder = Pick<Entry, 'lane' | 'position' | 'serial'>;

/** For two entries of one lane. */
export function byArrival(a: EntryOrder, b: EntryOrder): number {
  return a.position - b.position || a.serial - b.serial;
}

export function laneFor(message: Message, policy: Policy): number {
  return policy.prioritizedMessages ? message.priority : NO_PRIORITY_LANE;
}

/** Lanes are served by rising rank. What was stored before `prioritizedMessages` was switched is older, so it leads. */
export function rankOf(lane: number, policy: Policy): number {
  if (lane !== NO_PRIORITY_LANE) return MAX_PRIORITY - lane;
  return policy.prioritizedMessages ? -1 : NO_PRIORITY_LANE;
}

/** One reader's place in a backlog: for each track, the key from which it has yet to look. */
export type Cursor = number[];

export function newCursor(): Cursor {
  return Array.from({ length: TRACK_COUNT }, () => 0);
}

export function advancePast(cursor: Cursor, entry: Entry): void {
  cursor[entry.track] = entry.key + 1;
}

/** The next message has to come from disk first. */
export const LOADING = Symbol('loading');

/** Null: the reader has seen all that waits. */
export type PeekResult = Entry | typeof LOADING | null;

/** Messages with consecutive positions in one lane of the store. */
export interface StoredRange {
  readonly lane: number;
  readonly first: number;
  readonly count: number;
  /** Their total length in the store. */
  readonly bytes: number;
  readonly largestSize: number;
  readonly arrivedAt: number;
  readonly earliestExpiry: number;
}
