import { RefusedError, type Failure } from '../../model/errors.js';
import type { Backlog } from '../backlog/backlog.js';
import type { Entry } from '../backlog/entry.js';
import type { Ledger } from '../destination/ledger.js';
import type { Outlet } from '../destination/outlet.js';
import type { Actor } from '../system/actor.js';
import type { Flushable, Timer } from '../system/context.js';
import type { Request } from '../system/mail.js';
import { Examiner } from './examiner.js';
import { Handles } from './handles.js';
import { LetterCounter, MessageCounter, PageReader, placeOf } from './readers.js';
import { Scan } from './scan.js';
import { TaskWorker } from './task-worker.js';

/** A disk may hang rather than fail, and an operator should hear of that. */
const PATIENCE_MS = 30_000;
const UNREADABLE: Failure = {
  code: 'store-failed',
  reason: `The messages were not read from disk within ${PATIENCE_MS / 1000} s; the broker's log may say why`,
};
const DELETED: Failure = { code: 'destination-missing', reason: 'The destination has been deleted' };

/** What an operator's requests may touch of a queue or a holding. */
export interface Inspected {
  readonly actor: Actor & Flushable;
  readonly backlog: Backlog;
  readonly outlet: Outlet;
  readonly ledger: Ledger;
  /** For an entry that still waits. It goes now or with the next sweep. */
  expire(entry: Entry): void;
  /** These two are told of entries that have been taken out of the backlog. */
  purged(): void;
  moved(): void;
}

type Inspection = Request<'readMessages' | 'countDeadLetters' | 'workOn' | 'examine'>;

/** Runs the scans that operators ask of one backlog. */
export class Inspector {
  private readonly scans = new Map<Scan, { readonly request: Inspection; readonly timer: Timer }>();

  private readonly handles: Handles;

  constructor(private readonly source: Inspected) {
    this.handles = new Handles(source.actor);
  }

  get isIdle(): boolean {
    return this.scans.size === 0;
  }

  receive(request: Inspection): void {
    const { actor } = this.source;
    try {
      const scan = this.scanFor(request);
      const giveUp = (): void => this.abandon(scan, UNREADABLE);
      this.scans.set(scan, { request, timer: actor.context.after(PATIENCE_MS, giveUp) });
      actor.context.flushLater(actor);
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      actor.conclude(request, error.failure);
    }
  }

  step(): void {
    const { readFailure } = this.source.backlog;
    for (const scan of this.scans.keys()) {
      if (scan.step()) this.forget(scan);
      else if (readFailure !== null) this.abandon(scan, readFailure);
    }
  }

  stop(): void {
    for (const scan of this.scans.keys()) this.abandon(scan, DELETED);
  }

  private scanFor(request: Inspection): Scan {
    const { source, handles } = this;
    const { actor, backlog, outlet } = source;
    switch (request.kind) {
      case 'readMessages': {
        const inFlight = outlet.inFlight();
        return new Scan(
          backlog,
          request.after,
          inFlight,
          new PageReader(actor, request, new Set(inFlight.map(placeOf)), handles),
        );
      }
      case 'countDeadLetters':
        return new Scan(backlog, request.after, null, new LetterCounter(actor, request));
      case 'workOn': {
        const { task } = request;
        const visitor =
          task.action === 'count'
            ? new MessageCounter(actor, request, backlog, handles)
            : new TaskWorker(source, request, task, handles);
        return new Scan(backlog, request.after, null, visitor);
      }
      case 'examine':
        return new Scan(backlog, null, null, new Examiner(actor, request, outlet));
    }
  }

  private abandon(scan: Scan, failure: Failure): void {
    const running = this.scans.get(scan);
    if (running) this.source.actor.conclude(running.request, failure);
    this.forget(scan);
  }

  private forget(scan: Scan): void {
    this.scans.get(scan)?.timer.cancel();
    this.scans.delete(scan);
    scan.close();
  }
}
