import type { HeldRows } from '../../model/branch-operations.js';
import type { Destination } from '../../model/destination.js';
import { invariant } from '../../model/errors.js';
import { MAX_GROUPS_PER_QUEUE } from '../../model/limits.js';
import type { MemoryAccount, Message } from '../../model/message.js';
import { policyFor } from '../../model/policy-map.js';
import type { Policy } from '../../model/settings.js';
import type { StoreId } from '../../model/store-operations.js';
import { announceConsumed } from '../advisories/events.js';
import { Backlog } from '../backlog/backlog.js';
import type { StoredRun } from '../backlog/disk-track.js';
import type { Entry } from '../backlog/entry.js';
import { ExpirySweep, type Expiry, type SweepOwner } from '../backlog/expiry-sweep.js';
import { Headroom } from '../backlog/headroom.js';
import type { StoredTopic } from '../backlog/pager.js';
import { DeadLetterWriter, type DeadLetterSource } from '../dead-letters/dead-letter-writer.js';
import type { Subscriber } from '../dispatch/subscriber.js';
import { Inspector } from '../operator/inspector.js';
import { Actor, type Done } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Context, Timer } from '../system/context.js';
import type { Reviewed } from '../system/idle-review.js';
import type { Acknowledged, Contents, Incoming, Notice, Request, TagRanges } from '../system/mail.js';
import { noDrops, type BacklogReport, type BlockedProducer, type DropCounts } from '../system/reports.js';
import { forEachTag } from '../system/tags.js';
import { RESENT, type Positions } from './appends.js';
import { EXPIRED, type Death } from './dead-letter.js';
import type { Consumption } from './intake.js';
import { finishRemovals, inSteps } from './large-removal.js';
import { Ledger } from './ledger.js';
import { Outlet, type OutletEvents } from './outlet.js';
import { refusalToRetire } from './retirement.js';

export interface SourcePlan {
  readonly address: Address;
  readonly destination: Destination;
  readonly id: StoreId;
  readonly contents: Contents;
  /** `<client id>:<name>` for a durable subscription's holding, null for a queue. */
  readonly subscription: string | null;
  readonly topic: StoredTopic | null;
  readonly account: MemoryAccount;
}

/**
 * An actor that keeps messages until a consumer has acknowledged them: a queue, or a durable subscription's holding.
 * Most are idle most of the time, so it makes its working parts when it needs them, and lets them go a little later.
 */
export abstract class Source extends Actor implements DeadLetterSource, SweepOwner, OutletEvents, Reviewed {
  readonly destination: Destination;
  readonly dropped: DropCounts = noDrops();
  readonly id: StoreId;
  readonly policy: Policy;
  readonly subscription: string | null;
  readonly topic: StoredTopic | null;
  readonly backlog: Backlog;
  protected readonly account: MemoryAccount;
  private readonly sweep: ExpirySweep;
  private activeOutlet: Outlet | null = null;
  private activeLedger: Ledger | null = null;
  private activeWriter: DeadLetterWriter | null = null;
  private inspector: Inspector | null = null;
  /** The only consumer, while it has nothing and there is no outlet. */
  private idleConsumer: Subscriber | null = null;
  private isReviewed = false;
  private wasUsed = false;
  private enqueued = 0;
  private dequeued = 0;
  private nextStep: Timer | null = null;
  private isRetired = false;

  constructor(context: Context, plan: SourcePlan) {
    super(context, plan.address);
    const { destination, id, topic, account, contents } = plan;
    const policy = policyFor(context.settings, destination);
    this.destination = destination;
    this.id = id;
    this.subscription = plan.subscription;
    this.topic = topic;
    this.policy = policy;
    this.account = account;
    const headroom = new Headroom(context, account, destination, policy, topic === null ? 'queue' : 'durable');
    const { dropped } = this;
    const stored = contents.lanes;
    this.backlog = new Backlog(this, { destination, id, topic, stored, policy, headroom, dropped, reader: this });
    this.sweep = new ExpirySweep(this, this.backlog, policy.expireMessagesPeriod);
    for (const { transaction, held } of contents.prepared) {
      const entries = held.flatMap((rows) => this.backlog.withhold(rows));
      if (entries.length > 0) this.outlet.addAbsent(transaction, entries);
    }
    this.sweep.step();
  }

  get ledger(): Ledger {
    return (this.activeLedger ??= this.review(new Ledger(this, this.id, this.backlog)));
  }

  protected get outlet(): Outlet {
    return this.activeOutlet ?? this.openOutlet();
  }

  private get deadLetters(): DeadLetterWriter {
    return (this.activeWriter ??= this.review(new DeadLetterWriter(this)));
  }

  protected get readerCount(): number {
    return this.activeOutlet?.readerCount ?? (this.idleConsumer === null ? 0 : 1);
  }

  protected get hasConsumers(): boolean {
    return this.activeOutlet?.hasConsumers ?? this.idleConsumer !== null;
  }

  protected get isIdle(): boolean {
    const { backlog, activeOutlet, activeLedger, activeWriter } = this;
    const isInUse = this.readerCount + (activeOutlet?.subscribers.size ?? 0) + (activeWriter?.size ?? 0) > 0;
    return backlog.waiting === 0 && !isInUse && (activeLedger?.isIdle ?? true) && !backlog.damaged?.hasStored;
  }

  receive(mail: Incoming): void {
    switch (mail.kind) {
      case 'settle':
        return this.settle(mail);
      case 'reject':
        return this.reject(mail);
      case 'consume':
        this.outlet.add(mail);
        this.backlog.setHasReaders(true);
        this.context.flushLater(this);
        return this.conclude(mail, null);
      case 'drain':
        this.outlet.drain(this.subscriber(mail.from), mail);
        return this.context.flushLater(this);
      case 'cancel':
        return this.cancel(mail);
      case 'giveBack':
        return this.giveBack(mail);
      case 'rollback':
        this.activeOutlet?.prepared.delete(mail.transaction);
        return;
      case 'isIdle':
        return this.answer(mail, this.isIdle);
      case 'barrier':
        return this.barrier((failure) => this.conclude(mail, failure));
      case 'countWaiting':
        return this.answer(mail, this.backlog.waiting);
      case 'findOldest':
        return this.backlog.findOldest((failure) => this.conclude(mail, failure));
      case 'readMessages':
      case 'countDeadLetters':
      case 'workOn':
      case 'examine':
        return (this.inspector ??= this.review(this.newInspector())).receive(mail);
      case 'retire':
        return this.retire(mail);
      default:
        this.unexpected(mail);
    }
  }

  flush(): void {
    if (this.isRetired) return;
    // First, or busy consumers would never let it have a page loaded. Its work is bounded, so it cannot starve them.
    this.inspector?.step();
    if (this.activeOutlet !== null) this.review(this.activeOutlet);
    this.activeWriter?.step();
    const dispatchHasMore = this.activeWriter?.isBehind !== true && this.activeOutlet?.step() === true;
    this.sweep.step();
    this.activeLedger?.flush();
    if (dispatchHasMore && this.nextStep === null) {
      this.nextStep = this.context.after(0, () => {
        this.nextStep = null;
        this.context.flushLater(this);
      });
    }
  }

  wake(): void {
    this.context.flushLater(this);
  }

  expire(entry: Entry): Expiry {
    return this.deadLetters.expire(entry);
  }

  sweepAgain(): void {
    this.sweep.request();
  }

  requeued(consumer: Address): void {
    const subscriber = this.activeOutlet?.subscribers.get(consumer) ?? this.idleConsumer;
    if (subscriber?.address === consumer) this.outlet.backOff(subscriber);
  }

  tooManyGroups(): void {
    const text = `A queue has over ${MAX_GROUPS_PER_QUEUE} open message groups; the oldest lose their owners`;
    this.context.log('warn', text, { destination: this.destination });
  }

  releaseIdleParts(): boolean {
    const { wasUsed, activeOutlet: outlet } = this;
    this.wasUsed = false;
    if (this.isRetired) return true;
    if (wasUsed) return false;
    if (this.awaitsReplies || this.activeLedger?.isIdle === false || this.activeWriter?.isIdle === false) return false;
    if (this.inspector?.isIdle === false || !this.releaseOwnParts()) return false;
    this.inspector = this.activeWriter = null;
    if (outlet?.isIdle) {
      this.idleConsumer = outlet.subscribers.values().next().value ?? null;
      this.idleConsumer?.inFlight.trim();
      this.activeOutlet = null;
    }
    // An outlet that is still needed is reviewed again after its next step.
    if (this.activeOutlet === null) this.activeLedger = null;
    this.backlog.trim();
    this.trim();
    this.isReviewed = false;
    return true;
  }

  override report(): BacklogReport {
    let inFlight = this.activeWriter?.size ?? 0;
    let { oldestAt } = this.backlog;
    for (const subscriber of this.activeOutlet?.subscribers.values() ?? []) {
      inFlight += subscriber.inFlight.size;
      oldestAt = Math.min(oldestAt, subscriber.inFlight.first?.arrivedAt ?? Infinity);
    }
    return {
      kind: 'backlog',
      address: this.address,
      id: this.id,
      destination: this.destination,
      subscription: this.subscription,
      waiting: this.backlog.waiting,
      inFlight,
      consumers: this.readerCount,
      enqueued: this.enqueued,
      dequeued: this.dequeued,
      spilled: this.backlog.spilled,
      cached: this.backlog.cached,
      oldestAt,
      isOldestKnown: this.backlog.isOldestKnown,
      rejected: this.activeWriter?.size ?? 0,
      lacksRoomForLetters: this.activeWriter?.lacksRoom ?? false,
      retainedBytes: this.backlog.retained.total,
      damage: this.backlog.damaged?.report() ?? null,
      readFailure: this.backlog.readFailure?.reason ?? null,
      memoryBytes: this.account.bytes,
      memoryLimit: this.policy.memoryLimit,
      blocked: this.blocked(),
      dropped: { ...this.dropped },
    };
  }

  protected blocked(): BlockedProducer[] {
    return [];
  }

  protected enqueue(messages: readonly Message[], positions: Positions): void {
    let place = 0;
    for (const message of messages) {
      const position = place < positions.length ? (positions[place] ?? 0) : 0;
      place++;
      if (position === RESENT) {
        this.dropped.resent++;
      } else {
        this.backlog.add(message, position);
        this.enqueued++;
      }
    }
    this.backlog.tend();
    this.backlogChanged();
  }

  /** Only while the backlog `keepsNothingStored`. */
  protected enqueueRun(run: StoredRun): void {
    this.backlog.addRun(run);
    this.enqueued += run.count;
    this.sweep.step();
  }

  /** Has the idle review look at this actor, which has made or used a part. */
  protected review<Part>(part: Part): Part {
    if (!this.isReviewed) this.context.idleReview.add(this);
    this.isReviewed = this.wasUsed = true;
    return part;
  }

  /** Returns whether a subclass has no parts left. */
  protected releaseOwnParts(): boolean {
    return true;
  }

  /** The messages stay with their consumers until the commit is in the store. */
  protected consumptionOf({ transaction, acknowledged, joint }: Request<'commit'>): Consumption {
    const unit = inSteps(this.ledger.removalOf(this.entriesOf(acknowledged)), joint, this.context);
    const consume = (entry: Entry): void => {
      this.noteConsumed(entry);
      this.backlog.release(entry);
    };
    const apply = (): void => {
      for (const { consumer, tags } of acknowledged) this.takeFrom(consumer, tags, consume);
      this.activeOutlet?.prepared.delete(transaction);
      this.ledger.forget(unit);
      finishRemovals(this, unit, this.backlog, () => this.isRetired);
      this.review(null);
    };
    return { unit, apply };
  }

  /** Sets aside what a transaction that is being prepared has acknowledged, and gives those of them that are stored. */
  protected setAside({ transaction, acknowledged }: Request<'prepare'>): HeldRows[] {
    const entries = this.entriesOf(acknowledged);
    if (entries.length > 0) this.outlet.prepared.set(transaction, { entries, since: this.context.now() });
    const ofClosed = acknowledged.filter(({ consumer }) => !this.outlet.isReader(this.subscriber(consumer)));
    return this.ledger.rowsOf(entries, new Set(this.entriesOf(ofClosed)));
  }

  /** Called when the actor is told to go, before it waits for its last replies. */
  protected stop(): void {
    this.isRetired = true;
    this.inspector?.stop();
    this.sweep.stop();
    this.activeWriter?.discard();
    this.backlog.stop();
    this.activeLedger?.flush();
    this.activeLedger?.stop();
  }

  private openOutlet(): Outlet {
    const outlet = new Outlet(this, this.backlog, this.ledger, this.policy, this.topic === null, this);
    if (this.idleConsumer !== null) outlet.resume(this.idleConsumer);
    this.idleConsumer = null;
    return (this.activeOutlet = this.review(outlet));
  }

  private backlogChanged(): void {
    if (this.readerCount > 0) this.outlet.backlogChanged();
    else this.wake();
  }

  /** Calls `done` once all that consumers have acknowledged or given up so far is synced. */
  private barrier(done: Done): void {
    const sync: Done = (refusal) => this.ledger.barrier((failure) => done(failure ?? refusal));
    if (this.activeWriter === null) sync(null);
    else this.activeWriter.barrier(sync);
  }

  private newInspector(): Inspector {
    const { backlog, outlet, ledger } = this;
    return new Inspector({
      actor: this,
      backlog,
      outlet,
      ledger,
      expire: (entry) => {
        if (this.expire(entry) !== 'expired') this.sweepAgain();
      },
      purged: () => this.dropped.purged++,
      moved: () => this.dequeued++,
    });
  }

  private settle({ consumer, tags, credit }: Notice<'settle'>): void {
    if (credit) this.outlet.setCredit(this.subscriber(consumer), credit);
    this.takeFrom(consumer, tags, (entry) => {
      this.noteConsumed(entry);
      this.ledger.remove(entry);
    });
    this.context.flushLater(this);
  }

  private noteConsumed({ loaded }: Entry): void {
    this.dequeued++;
    if (this.policy.advisoryForConsumed && loaded) announceConsumed(this.context, loaded);
  }

  private entriesOf(acknowledged: readonly Acknowledged[]): Entry[] {
    const entries: Entry[] = [];
    for (const { consumer, tags } of acknowledged) {
      const { inFlight } = this.subscriber(consumer);
      forEachTag(tags, (tag) => entries.push(known(inFlight.get(tag))));
    }
    return entries;
  }

  private reject({ consumer, tags, cause }: Notice<'reject'>): void {
    const death: Death = cause === null ? EXPIRED : { reason: 'poisoned', cause };
    this.takeFrom(consumer, tags, (entry) => this.deadLetters.reject(entry, death, consumer));
    this.context.flushLater(this);
  }

  private cancel(request: Request<'cancel'>): void {
    const subscriber = this.subscriber(request.from);
    const { inFlight } = subscriber;
    // What a transaction held may be missing here, if its commit has gone through since.
    for (let index = 0; index < request.attempts.length; index += 2) {
      const entry = inFlight.get(request.attempts[index] ?? 0);
      if (entry === undefined) continue;
      entry.redeliveries += request.attempts[index + 1] ?? 0;
      this.ledger.saveRedeliveries(entry);
    }
    const held: [tag: number, entry: Entry][] = [];
    forEachTag(request.held, (tag) => {
      const entry = inFlight.remove(tag);
      if (entry) held.push([tag, entry]);
    });
    this.outlet.putBack(inFlight.takeAll());
    for (const [tag, entry] of held) inFlight.push(tag, entry);
    this.outlet.remove(subscriber);
    if (held.length === 0) this.outlet.subscribers.delete(subscriber.address);
    this.backlog.setHasReaders(this.outlet.readerCount > 0);
    this.barrier((failure) => this.conclude(request, failure));
  }

  private giveBack({ consumer, tags }: Acknowledged): void {
    const entries: Entry[] = [];
    this.takeFrom(consumer, tags, (entry) => entries.push(entry));
    this.outlet.putBack(entries);
  }

  private takeFrom(consumer: Address, tags: TagRanges, use: (entry: Entry) => void): void {
    const subscriber = this.subscriber(consumer);
    forEachTag(tags, (tag) => use(known(subscriber.inFlight.remove(tag))));
    if (subscriber.inFlight.size === 0 && !this.outlet.isReader(subscriber)) this.outlet.subscribers.delete(consumer);
  }

  private subscriber(address: Address): Subscriber {
    const subscriber = this.outlet.subscribers.get(address);
    invariant(subscriber, 'only a subscriber settles messages');
    return subscriber;
  }

  private retire(request: Request<'retire'>): void {
    const refusal = refusalToRetire(request, this.destination, this.readerCount > 0, this.isIdle);
    if (refusal) return this.conclude(request, refusal);
    this.stop();
    this.context.retire(this, () => {
      for (const entry of this.activeOutlet?.inFlight() ?? []) this.backlog.release(entry);
      this.backlog.discard();
      this.context.tallies.keepCountsOf(this.report());
      this.conclude(request, null);
    });
  }
}

function known(entry: Entry | undefined): Entry {
  invariant(entry, 'a consumer settles only what it has');
  return entry;
}
