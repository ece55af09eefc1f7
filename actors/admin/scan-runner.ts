import { RefusedError, type Failure } from '../../model/errors.js';
import type { Timer } from '../../model/support/clock.js';
import type { Request } from '../system/mail.js';
import { BulkActionVisitor } from './bulk-action-visitor.js';
import { DispatchAnalyzer } from './dispatch-analyzer.js';
import { MessageHandles } from './message-handles.js';
import { DeadLetterCounter, MessageCounter, PageReader, entryKeyOf } from './read-visitors.js';
import type { ScanTarget } from './scan-target.js';
import { Scan } from './scan.js';

/** A disk may hang instead of failing, so a scan gives up after this long and tells the operator. */
const READ_TIMEOUT_MS = 30_000;
const UNREADABLE: Failure = {
  code: 'store-failed',
  reason: `The messages were not read from disk within ${READ_TIMEOUT_MS / 1000} s; the broker's log may say why`,
};
const DELETED: Failure = { code: 'destination-missing', reason: 'The destination has been deleted' };

type AdminScanRequest = Request<'readMessages' | 'countDeadLetters' | 'bulkAction' | 'analyzeDispatch'>;

/** Runs the admin scans of one backlog. */
export class ScanRunner {
  private readonly scans = new Map<Scan, { readonly request: AdminScanRequest; readonly timer: Timer }>();

  private readonly handles: MessageHandles;

  constructor(private readonly target: ScanTarget) {
    this.handles = new MessageHandles(target.actor);
  }

  get isIdle(): boolean {
    return this.scans.size === 0;
  }

  receive(request: AdminScanRequest): void {
    const { actor } = this.target;
    try {
      const scan = this.scanFor(request);
      const giveUp = (): void => this.abandon(scan, UNREADABLE);
      this.scans.set(scan, { request, timer: actor.context.after(READ_TIMEOUT_MS, giveUp) });
      actor.context.flushLater(actor);
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      actor.conclude(request, error.failure);
    }
  }

  step(): void {
    const { readFailure } = this.target.backlog;
    for (const scan of this.scans.keys()) {
      if (scan.step()) this.forget(scan);
      else if (readFailure !== null) this.abandon(scan, readFailure);
    }
  }

  stop(): void {
    for (const scan of this.scans.keys()) this.abandon(scan, DELETED);
  }

  private scanFor(request: AdminScanRequest): Scan {
    const { target, handles } = this;
    const { actor, backlog, consumers } = target;
    switch (request.kind) {
      case 'readMessages': {
        const inFlight = consumers.inFlight();
        return new Scan(
          backlog,
          request.after,
          inFlight,
          new PageReader(actor, request, new Set(inFlight.map(entryKeyOf)), handles),
        );
      }
      case 'countDeadLetters':
        return new Scan(backlog, request.after, null, new DeadLetterCounter(actor, request));
      case 'bulkAction': {
        const { task } = request;
        const visitor =
          task.action === 'count'
            ? new MessageCounter(actor, request, backlog, handles)
            : new BulkActionVisitor(target, request, task, handles);
        return new Scan(backlog, request.after, null, visitor);
      }
      case 'analyzeDispatch':
        return new Scan(backlog, null, null, new DispatchAnalyzer(actor, request, consumers));
    }
  }

  private abandon(scan: Scan, failure: Failure): void {
    const running = this.scans.get(scan);
    if (running) this.target.actor.conclude(running.request, failure);
    this.forget(scan);
  }

  private forget(scan: Scan): void {
    this.scans.get(scan)?.timer.cancel();
    this.scans.delete(scan);
    scan.close();
  }
}
