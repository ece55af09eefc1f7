import type { Backlog } from '../backlog/backlog.js';
import { LOADING, type Entry, type EntryOrder } from '../backlog/entry.js';
import { BrowseIterator } from '../backlog/browse-iterator.js';
import { BacklogIterator } from '../backlog/backlog-iterator.js';
import { STEP_BUDGET } from '../backlog/search-budget.js';
import type { ScanPosition, ScanResult } from './admin-mail.js';

/** A stretch ends when it has looked at this much, whatever it has found. */
const MAX_EXAMINED_BYTES = 64 * 1024 * 1024;
/** It also ends when it has this much to send on. */
export const MAX_TAKEN_BYTES = 4 * 1024 * 1024;

/** What is done with the messages of one stretch of a scan. */
export interface ScanVisitor {
  /** What looking at the last message has cost, as for a selector. */
  readonly cost: number;
  readonly isFull: boolean;
  /** If it is not, it has the actor flushed when it is. */
  isReadyFor?(entry: Entry): boolean;
  /** It may take the entry out of the backlog. */
  visit(entry: Entry): void;
  /** The actor is about to turn to other mail. */
  pause?(): void;
  finish(result: ScanResult): void;
}

/** One bounded stretch of an operator's walk through a backlog. It waits only for pages from disk and its visitor. */
export class Scan {
  private readonly waitingIterator: BacklogIterator;
  private readonly reader: BacklogIterator | BrowseIterator;
  private last: EntryOrder | null;
  private examined = 0;
  private examinedBytes = 0;
  private spent = 0;

  /** `inFlight` is null for a scan of only the messages that wait. */
  constructor(
    backlog: Backlog,
    after: ScanPosition | null,
    inFlight: readonly Entry[] | null,
    private readonly visitor: ScanVisitor,
  ) {
    this.waitingIterator = new BacklogIterator(backlog, after?.cursor, after?.ends);
    this.last = after?.last ?? null;
    this.reader = inFlight
      ? new BrowseIterator(backlog, this.waitingIterator, inFlight.concat(backlog.returned()), this.last)
      : this.waitingIterator;
  }

  close(): void {
    if (this.reader instanceof BrowseIterator) this.reader.close();
  }

  /** Returns whether it has finished. */
  step(): boolean {
    const { visitor, reader } = this;
    let entry = reader.peek();
    while (entry !== null && entry !== LOADING && !this.isDone) {
      if (visitor.isReadyFor?.(entry) === false) break;
      reader.advancePast(entry);
      this.last = { lane: entry.lane, position: entry.position, serial: entry.serial };
      this.visit(entry);
      entry = reader.peek();
    }
    visitor.pause?.();
    if (entry !== null && !this.isDone) return false;
    const next =
      entry === null ? null : { cursor: this.waitingIterator.cursor, ends: this.waitingIterator.ends, last: this.last };
    visitor.finish({ examined: this.examined, ends: this.waitingIterator.ends, next });
    return true;
  }

  private get isDone(): boolean {
    return this.visitor.isFull || this.spent >= STEP_BUDGET || this.examinedBytes >= MAX_EXAMINED_BYTES;
  }

  private visit(entry: Entry): void {
    this.examined++;
    this.examinedBytes += entry.message.size;
    this.visitor.visit(entry);
    this.spent += this.visitor.cost;
  }
}
