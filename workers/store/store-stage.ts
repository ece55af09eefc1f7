import type { Address } from '../../actors/system/address.js';
import type { Clock, Timer } from '../../model/support/clock.js';
import type { ReplyAddress, AtomicGroup, Mail, Outcome, Request } from '../../actors/system/mail.js';
import { invariant, messageOf, type Failure } from '../../model/errors.js';
import type { Log } from '../../model/support/log.js';
import { STAGING_GAP } from '../../model/store/staged-operations.js';
import { hasResult, type WriteBatch, type WriteBatchResult } from '../../model/store/store-operations.js';
import type { StageView } from '../../model/admin/thread-views.js';
import { StoreBrokenError, StoreFullError, StoreLostError, type Store } from '../../storage/store.js';
import { LargeWriteBatch, type WriteBatchPart } from './large-write-batch.js';
import { StageMeter } from '../../model/support/stage-meter.js';
import { SyncMeter } from '../thread-meter.js';
import { SegmentTransfers } from './segment-transfers.js';

/** How long a write that nobody waits for may wait for company. */
const LINGER_MS = 10;
/** Leaves the store free for clients' work between the steps of a large deletion. */
const MAINTENANCE_PAUSE_MS = 1;
/** Under a full load there is always more work, and the thread would seem to hang. */
const MAX_STRETCH_MS = 50;
/** How many messages that were left to be removed later go with one commit. */
const REMOVALS_PER_COMMIT = 4096;
/** From here on other units wait for a large one, or a lane might grow into its staged messages. */
const MAX_APPENDS_BESIDE_STAGING = STAGING_GAP / 2;

export interface StoreStageHost extends Clock {
  readonly log: Log;
  send(to: Address, mail: Mail): void;
  /** Called after each piece of work: what was sent can go, and more may be received. */
  exchangeMail(): void;
  /** Resolves when timers and the main thread's calls have had their turn, where the stage has a thread to itself. */
  nextTurn?(): Promise<void>;
}

/** The parts of one unit. */
type Parts = readonly WriteBatchPart[];

type Query = Request<'read' | 'readJobs' | 'catalog'>;

interface Assembly {
  readonly parts: Request<'write'>[];
  arrived: number;
  failure: Failure | null;
}

/** Stands in front of a store: it joins the parts of units, and commits all that wait together, with one sync. */
export class StoreStage {
  private queries: Query[] = [];
  /** Those that have to see the units that are waiting. */
  private queriesAfterCommit: Query[] = [];
  private waiting: Parts[] = [];
  private readonly assemblies = new Map<number, Assembly>();
  /** One at a time is staged, in the order in which they became whole. */
  private readonly large: LargeWriteBatch[] = [];
  private readonly removals: { readonly write: WriteBatchPart; readonly count: number }[] = [];
  /** A crash, a failed unit or a large branch that has ended may have left staged messages. */
  private isDiscardDue = true;
  private appendsBesideStaging = 0;
  private isCommitDue = false;
  private lingering: Timer | null = null;
  private isMaintenanceDue = true;
  private working: Promise<void> | null = null;
  private isStopped = false;
  /** What became of the last commit is then unknown, so nothing more is answered. */
  private isLost = false;
  private readonly segments: SegmentTransfers | undefined;
  private readonly meter = new StageMeter('store');

  constructor(
    private readonly store: Store,
    private readonly host: StoreStageHost,
    private readonly syncs = new SyncMeter(),
  ) {
    this.segments =
      store.segments &&
      new SegmentTransfers(store.segments, {
        accept: (mail) => this.accept(mail),
        send: (to, mail) => {
          if (!this.isLost) host.send(to, mail);
        },
        hasUncommitted: () => this.waiting.length + this.assemblies.size + this.large.length > 0,
        failureToRead: (error) => ({ failure: this.failureToRead(error) }),
        onDiscardError: (error) => this.failureToWrite(error),
      });
  }

  /** Work starts with `run`. */
  receive(mail: Mail): void {
    if (this.segments) this.segments.receive(mail);
    else this.accept(mail);
  }

  private accept(mail: Mail): void {
    if (mail.kind === 'readJobs' && this.waiting.length > 0) {
      this.queriesAfterCommit.push(mail);
      this.isCommitDue = true;
    } else if (mail.kind === 'read' || mail.kind === 'readJobs' || mail.kind === 'catalog') {
      this.queries.push(mail);
    } else if (mail.kind === 'skipGroupPart') {
      this.assemble(mail.atomicGroup, null, mail.failure);
    } else if (mail.kind === 'writePiece') {
      this.large[0]?.receive(mail);
    } else {
      invariant(mail.kind === 'write', 'the store is sent only what it understands');
      const [first] = mail.unit;
      if (mail.atomicGroup !== null) this.assemble(mail.atomicGroup, mail, null);
      else if (first?.op === 'finishRemoval') this.removals.push({ write: mail, count: first.count });
      else this.enqueue([mail]);
    }
  }

  /** Resolves when nothing more is due. */
  run(): Promise<void> {
    return (this.working ??= this.work());
  }

  /** Commits what waits. Units that lack a part, and large ones, are dropped, as in a crash. */
  async stop(): Promise<void> {
    this.isStopped = true;
    this.isCommitDue = true;
    await this.run();
  }

  report(): StageView {
    return this.meter.report(this.waiting.length);
  }

  private assemble(atomicGroup: AtomicGroup, part: Request<'write'> | null, failure: Failure | null): void {
    const assembly = this.assemblies.get(atomicGroup.id) ?? { parts: [], arrived: 0, failure: null };
    this.assemblies.set(atomicGroup.id, assembly);
    if (part) assembly.parts.push(part);
    assembly.failure ??= failure;
    if (++assembly.arrived < atomicGroup.parts) return;
    this.assemblies.delete(atomicGroup.id);
    if (assembly.failure === null) this.enqueue(assembly.parts);
    else for (const asker of assembly.parts) this.reply(asker, { failure: assembly.failure });
  }

  private enqueue(parts: readonly Request<'write'>[]): void {
    if (parts.some((part) => part.hasPieces)) {
      this.isDiscardDue = true;
      this.large.push(new LargeWriteBatch(parts, (asker, outcome) => this.reply(asker, outcome)));
      // It must overtake none.
      this.isCommitDue ||= this.waiting.length > 0;
      return;
    }
    this.waiting.push(parts);
    if (this.isStopped || parts.some((part) => part.urgent)) this.isCommitDue = true;
    if (this.isCommitDue) return;
    this.lingering ??= this.host.after(LINGER_MS, () => {
      this.lingering = null;
      this.isCommitDue = true;
      void this.run();
    });
  }

  private async work(): Promise<void> {
    // Lets `run` note this promise before it can end.
    await Promise.resolve();
    let stretchBegan = performance.now();
    while (
      this.queries.length > 0 ||
      this.mayCommit ||
      this.mayStage ||
      this.hasSegmentWork ||
      (this.isMaintenanceDue && !this.isStopped)
    ) {
      if (this.queries.length > 0) await this.answerQueries();
      if (this.mayCommit) await this.commit();
      if (this.mayStage) await this.stage();
      if (this.hasSegmentWork) await this.moveSegments();
      if (this.isMaintenanceDue && !this.isStopped) await this.runMaintenance();
      if (this.host.nextTurn === undefined || performance.now() - stretchBegan < MAX_STRETCH_MS) continue;
      await this.host.nextTurn();
      stretchBegan = performance.now();
    }
    this.working = null;
  }

  private get mayCommit(): boolean {
    const isHeldBack = this.appendsBesideStaging >= MAX_APPENDS_BESIDE_STAGING && !this.isStopped;
    return (this.isCommitDue || this.removals.length > 0) && !isHeldBack;
  }

  private get mayStage(): boolean {
    const [unit] = this.large;
    return !this.isStopped && (unit === undefined ? this.isDiscardDue : unit.isReady);
  }

  private get hasSegmentWork(): boolean {
    const { segments } = this;
    return segments !== undefined && (segments.isTransferring || (segments.isDiscardDue && !this.isStopped));
  }

  private async moveSegments(): Promise<void> {
    await this.segments?.transfer();
    if (this.segments?.isDiscardDue && !this.isStopped) await this.segments.discard();
    this.host.exchangeMail();
  }

  /** One step of the first large unit, or of clearing the way for it. */
  private async stage(): Promise<void> {
    const [unit] = this.large;
    if (unit === undefined || (this.isDiscardDue && !unit.hasBegun)) {
      const failure = await this.discardStaged();
      if (unit && failure) unit.fail(failure);
    } else if (!unit.isComplete) {
      await unit.step(async (staging) => {
        this.host.exchangeMail();
        const outcome = await this.write([staging]);
        return outcome.failure ? { failure: outcome.failure } : { failure: null, value: outcome.value[0] ?? [] };
      });
    } else {
      const { parts, failure } = unit;
      this.large.shift();
      this.isDiscardDue = true;
      if (failure) for (const part of parts) this.reply(part, { failure });
      else await this.commitTogether([parts]);
    }
    this.host.exchangeMail();
  }

  private async discardStaged(): Promise<Failure | null> {
    try {
      this.isDiscardDue = await this.store.discardStaged();
      if (!this.isDiscardDue) this.appendsBesideStaging = 0;
      return null;
    } catch (error) {
      // It is tried again before the next large unit.
      this.isDiscardDue = false;
      this.appendsBesideStaging = 0;
      return this.failureToWrite(error);
    }
  }

  private async answerQueries(): Promise<void> {
    const { queries } = this;
    this.queries = [];
    for (const query of queries) {
      try {
        if (query.kind === 'read') {
          const page = await this.store.read(query.page);
          if (!this.segments?.completePage(query, page)) this.reply(query, { failure: null, value: page });
        } else {
          const value = await (query.kind === 'readJobs' ? this.store.readJobs(query.jobs) : this.store.catalog());
          this.reply(query, { failure: null, value });
        }
      } catch (error) {
        this.reply(query, { failure: this.failureToRead(error) });
      }
    }
    this.host.exchangeMail();
  }

  private failureToRead(error: unknown): Failure {
    this.isLost ||= error instanceof StoreLostError;
    return { code: 'store-failed', reason: `The store could not be read: ${messageOf(error)}` };
  }

  private async commit(): Promise<void> {
    const { waiting, queriesAfterCommit } = this;
    this.waiting = [];
    this.queriesAfterCommit = [];
    this.isCommitDue = false;
    this.lingering?.cancel();
    this.lingering = null;
    for (let count = 0; count < REMOVALS_PER_COMMIT;) {
      const removal = this.removals.shift();
      if (removal === undefined) break;
      waiting.push([removal.write]);
      count += removal.count;
    }
    await this.commitTogether(waiting);
    this.queries.unshift(...queriesAfterCommit);
    this.host.exchangeMail();
  }

  private async commitTogether(waiting: readonly Parts[]): Promise<void> {
    const units = waiting.map(writeBatchOf);
    const started = performance.now();
    const outcome = await this.write(units);
    this.meter.record(units.length, performance.now() - started);
    if (outcome.failure !== null && outcome.isFull && units.some(addsMessages)) {
      // Acknowledgements are what makes room, so they must not fail with the sends that they shared a commit with.
      const refused = new Set(waiting.filter((parts) => addsMessages(writeBatchOf(parts))));
      for (const parts of refused) for (const part of parts) this.reply(part, { failure: outcome.failure });
      return this.commitTogether(waiting.filter((parts) => !refused.has(parts)));
    }
    for (const [index, parts] of waiting.entries()) {
      // An empty unit only marks a place in the order, so it cannot fail.
      if (outcome.failure === null) this.confirm(parts, outcome.value[index] ?? []);
      else if (units[index]?.length === 0) this.confirm(parts, []);
      else for (const part of parts) this.reply(part, { failure: outcome.failure });
    }
    const isStaging = this.large.length > 0 || this.isDiscardDue;
    for (const unit of units) {
      for (const operation of unit) {
        const { op } = operation;
        if (op === 'deleteDestination' || op === 'deleteSubscription') this.isMaintenanceDue = true;
        else if (op === 'endBranch') this.isDiscardDue = true;
        else if (op === 'append' && isStaging) this.appendsBesideStaging += operation.messages.length;
      }
    }
  }

  private async write(
    units: readonly WriteBatch[],
  ): Promise<Outcome<WriteBatchResult[]> & { readonly isFull?: boolean }> {
    if (units.every((unit) => unit.length === 0)) return { failure: null, value: [] };
    try {
      const started = performance.now();
      const value = await this.store.commit(units);
      this.syncs.record(performance.now() - started);
      return { failure: null, value };
    } catch (error) {
      return { failure: this.failureToWrite(error), isFull: error instanceof StoreFullError };
    } finally {
      this.segments?.afterCommit(units);
    }
  }

  private failureToWrite(error: unknown): Failure {
    const reason = `The store could not be written: ${messageOf(error)}`;
    this.isLost ||= error instanceof StoreLostError;
    if (!this.isLost) this.host.log('error', reason);
    return { code: 'store-failed', reason };
  }

  /** Gives each part the results of its own operations. */
  private confirm(parts: Parts, result: WriteBatchResult): void {
    let taken = 0;
    for (const part of parts) {
      const count = part.unit.filter(hasResult).length;
      this.reply(part, { failure: null, value: result.slice(taken, taken + count) });
      taken += count;
    }
  }

  private async runMaintenance(): Promise<void> {
    this.isMaintenanceDue = false;
    try {
      if (!(await this.store.runMaintenance())) return;
      this.host.after(MAINTENANCE_PAUSE_MS, () => {
        this.isMaintenanceDue = true;
        void this.run();
      });
    } catch (error) {
      if (error instanceof StoreBrokenError) throw error;
      if (error instanceof StoreLostError) return;
      this.host.log('error', `The store could not clear away deleted messages: ${messageOf(error)}`);
    }
  }

  private reply({ from, token }: ReplyAddress, outcome: Outcome<unknown>): void {
    if (!this.isLost) (this.segments ?? this.host).send(from, { kind: 'reply', token, ...outcome });
  }
}

/** Nearly all have one part, and `flatMap` is slow. */
function writeBatchOf(parts: Parts): WriteBatch {
  return parts.length === 1 && parts[0] ? parts[0].unit : parts.flatMap((part) => part.unit);
}

function addsMessages(unit: WriteBatch): boolean {
  return unit.some((operation) => hasResult(operation) || operation.op === 'addBranchPart');
}
