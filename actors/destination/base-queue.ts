import type { AcknowledgedMessages } from '../../model/store/branch-operations.js';
import type { Destination } from '../../model/destination/destination.js';
import { invariant } from '../../model/errors.js';
import { MAX_GROUPS_PER_QUEUE } from '../../model/limits.js';
import type { MemoryAccount, Message } from '../../model/message/message.js';
import { policyFor } from '../../model/settings/policy-map.js';
import type { Policy } from '../../model/settings/settings.js';
import type { StoreId } from '../../model/store/store-operations.js';
import { announceConsumed } from '../advisories/events.js';
import { Backlog } from '../backlog/backlog.js';
import type { Entry } from '../backlog/entry.js';
import { ExpirySweep, type ExpiryResult, type SweepOwner } from '../backlog/expiry-sweep.js';
import { BacklogMemoryLimit } from '../backlog/backlog-memory-limit.js';
import type { StoredTopic } from '../backlog/paging/pager.js';
import { DeadLetterWriter, type DeadLetterSource } from '../dead-letters/dead-letter-writer.js';
import type { Subscriber } from '../dispatch/subscriber.js';
import { ScanRunner } from '../admin/scan-runner.js';
import { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Timer } from '../../model/support/clock.js';
import type { IdleReleasable } from '../system/idle-sweeper.js';
import type { Notice, Request, MailOf } from '../system/mail.js';
import { noDrops, type BacklogReport, type BlockedProducer, type DropCounts } from '../system/reports.js';
import { forEachTag } from '../system/tags.js';
import { RESENT, type Positions } from './append-builder.js';
import { EXPIRED, type DeadLetterCause } from '../dead-letters/dead-letter.js';
import type { PendingDequeue } from './enqueue-pipeline.js';
import { finishRemovals, splitLargeRemoval } from './large-removal.js';
import { AckWriter } from './ack-writer.js';
import { QueueConsumers, type QueueConsumersEvents } from './queue-consumers.js';
import { refusalToDelete } from './deletion-check.js';
import type { StoredRange } from '../backlog/stored-range.js';
import type { Done } from '../system/done.js';
import type { DestinationContext } from './destination-context.js';
import type { TagRanges, AcknowledgedTags, StoredContents } from './enqueue-mail.js';
import type { BaseQueueMail } from './queue-mail.js';

export interface BaseQueueOptions {
  readonly address: Address<BaseQueueMail>;
  readonly destination: Destination;
  readonly id: StoreId;
  readonly contents: StoredContents;
  /** `<client id>:<name>` for a durable subscription's subscription queue, null for a queue. */
  readonly subscription: string | null;
  readonly topic: StoredTopic | null;
  readonly account: MemoryAccount;
}

/**
 * An actor that keeps messages until a consumer has acknowledged them: a queue, or a durable subscription's subscription queue.
 * Most are idle most of the time, so it makes its working parts when it needs them, and lets them go a little later.
 */
export abstract class BaseQueue
  extends Actor<DestinationContext, BaseQueueMail>
  implements DeadLetterSource, SweepOwner, QueueConsumersEvents, IdleReleasable
{
  readonly destination: Destination;
  readonly dropped: DropCounts = noDrops();
  readonly id: StoreId;
  readonly policy: Policy;
  readonly subscription: string | null;
  readonly topic: StoredTopic | null;
  readonly backlog: Backlog;
  protected readonly account: MemoryAccount;
  private readonly sweep: ExpirySweep;
  private activeQueueConsumers: QueueConsumers | null = null;
  private activeAckWriter: AckWriter | null = null;
  private activeWriter: DeadLetterWriter | null = null;
  private inspector: ScanRunner | null = null;
  /** The only consumer, while it has nothing and there is no outlet. */
  private idleConsumer: Subscriber | null = null;
  private isReviewed = false;
  private wasUsed = false;
  private enqueued = 0;
  private dequeued = 0;
  private nextStep: Timer | null = null;
  private isRetired = false;

  constructor(context: DestinationContext, plan: BaseQueueOptions) {
    super(context, plan.address);
    const { destination, id, topic, account, contents } = plan;
    const policy = policyFor(context.settings, destination);
    this.destination = destination;
    this.id = id;
    this.subscription = plan.subscription;
    this.topic = topic;
    this.policy = policy;
    this.account = account;
    const backlogMemoryLimit = new BacklogMemoryLimit(
      context,
      account,
      destination,
      policy,
      topic === null ? 'queue' : 'durable',
    );
    const { dropped } = this;
    const stored = contents.lanes;
    this.backlog = new Backlog(this, {
      destination,
      id,
      topic,
      stored,
      policy,
      backlogMemoryLimit,
      dropped,
      reader: this,
    });
    this.sweep = new ExpirySweep(this, this.backlog, policy.expireMessagesPeriod);
    for (const { transaction, held } of contents.prepared) {
      const entries = held.flatMap((rows) => this.backlog.takePrepared(rows));
      if (entries.length > 0) this.queueConsumers.addRecovered(transaction, entries);
    }
    this.sweep.step();
  }

  get ackWriter(): AckWriter {
    return (this.activeAckWriter ??= this.markUsed(new AckWriter(this, this.id, this.backlog)));
  }

  protected get queueConsumers(): QueueConsumers {
    return this.activeQueueConsumers ?? this.openQueueConsumers();
  }

  private get deadLetters(): DeadLetterWriter {
    return (this.activeWriter ??= this.markUsed(new DeadLetterWriter(this)));
  }

  protected get readerCount(): number {
    return this.activeQueueConsumers?.readerCount ?? (this.idleConsumer === null ? 0 : 1);
  }

  protected get hasConsumers(): boolean {
    return this.activeQueueConsumers?.hasConsumers ?? this.idleConsumer !== null;
  }

  protected get isIdle(): boolean {
    const { backlog, activeQueueConsumers, activeAckWriter, activeWriter } = this;
    const isInUse = this.readerCount + (activeQueueConsumers?.subscribers.size ?? 0) + (activeWriter?.size ?? 0) > 0;
    return backlog.waiting === 0 && !isInUse && (activeAckWriter?.isIdle ?? true) && !backlog.damaged?.hasStored;
  }

  receive(mail: MailOf<BaseQueueMail>): void {
    switch (mail.kind) {
      case 'settle':
        return this.settle(mail);
      case 'reject':
        return this.reject(mail);
      case 'consume':
        this.queueConsumers.add(mail);
        this.backlog.setHasReaders(true);
        this.context.flushLater(this);
        return this.conclude(mail, null);
      case 'drain':
        this.queueConsumers.drain(this.subscriber(mail.from), mail);
        return this.context.flushLater(this);
      case 'cancel':
        return this.cancel(mail);
      case 'returnMessages':
        return this.giveBack(mail);
      case 'rollback':
        this.activeQueueConsumers?.prepared.delete(mail.transaction);
        return;
      case 'prepare':
        return this.prepare(mail);
      case 'commit':
        return this.commit(mail);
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
      case 'bulkAction':
      case 'analyzeDispatch':
        return (this.inspector ??= this.markUsed(this.newInspector())).receive(mail);
      case 'retire':
        return this.retire(mail);
    }
  }

  flush(): void {
    if (this.isRetired) return;
    // First, or busy consumers would never let it have a page loaded. Its work is bounded, so it cannot starve them.
    this.inspector?.step();
    if (this.activeQueueConsumers !== null) this.markUsed(this.activeQueueConsumers);
    this.activeWriter?.step();
    const dispatchHasMore = this.activeWriter?.isBehind !== true && this.activeQueueConsumers?.step() === true;
    this.sweep.step();
    this.activeAckWriter?.flush();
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

  expire(entry: Entry): ExpiryResult {
    return this.deadLetters.expire(entry);
  }

  sweepAgain(): void {
    this.sweep.request();
  }

  requeued(consumer: Address): void {
    const subscriber = this.activeQueueConsumers?.subscribers.get(consumer) ?? this.idleConsumer;
    if (subscriber?.address === consumer) this.queueConsumers.backOff(subscriber);
  }

  tooManyGroups(): void {
    const text = `A queue has over ${MAX_GROUPS_PER_QUEUE} open message groups; the oldest lose their owners`;
    this.context.log('warn', text, { destination: this.destination });
  }

  releaseIdleParts(): boolean {
    const { wasUsed, activeQueueConsumers: queueConsumers } = this;
    this.wasUsed = false;
    if (this.isRetired) return true;
    if (wasUsed) return false;
    if (this.awaitsReplies || this.activeAckWriter?.isIdle === false || this.activeWriter?.isIdle === false)
      return false;
    if (this.inspector?.isIdle === false || !this.releaseOwnParts()) return false;
    this.inspector = this.activeWriter = null;
    if (queueConsumers?.isIdle) {
      this.idleConsumer = queueConsumers.subscribers.values().next().value ?? null;
      this.idleConsumer?.inFlight.trim();
      this.activeQueueConsumers = null;
    }
    // An outlet that is still needed is reviewed again after its next step.
    if (this.activeQueueConsumers === null) this.activeAckWriter = null;
    this.backlog.trim();
    this.trim();
    this.isReviewed = false;
    return true;
  }

  override report(): BacklogReport {
    let inFlight = this.activeWriter?.size ?? 0;
    let { oldestAt } = this.backlog;
    for (const subscriber of this.activeQueueConsumers?.subscribers.values() ?? []) {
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
      lacksDeadLetterSpace: this.activeWriter?.isOutOfSpace ?? false,
      retainedBytes: this.backlog.retained.total,
      damage: this.backlog.damaged?.report() ?? null,
      readFailure: this.backlog.readFailure?.reason ?? null,
      memoryBytes: this.account.bytes,
      memoryLimit: this.policy.memoryLimit,
      blocked: this.blocked(),
      dropped: { ...this.dropped },
    };
  }

  protected abstract prepare(request: Request<'prepare'>): void;

  protected abstract commit(request: Request<'commit'>): void;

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
    this.backlog.spillIfNeeded();
    this.backlogChanged();
  }

  /** Only while the backlog `keepsNothingStored`. */
  protected enqueueRun(run: StoredRange): void {
    this.backlog.addRun(run);
    this.enqueued += run.count;
    this.sweep.step();
  }

  /** Has the idle review look at this actor, which has made or used a part. */
  protected markUsed<Part>(part: Part): Part {
    if (!this.isReviewed) this.context.idleReview.add(this);
    this.isReviewed = this.wasUsed = true;
    return part;
  }

  /** Returns whether a subclass has no parts left. */
  protected releaseOwnParts(): boolean {
    return true;
  }

  /** The messages stay with their consumers until the commit is in the store. */
  protected dequeueFor({ transaction, acknowledged, atomicGroup }: Request<'commit'>): PendingDequeue {
    const unit = splitLargeRemoval(
      this.ackWriter.removeOperations(this.entriesOf(acknowledged)),
      atomicGroup,
      this.context,
    );
    const consume = (entry: Entry): void => {
      this.noteConsumed(entry);
      this.backlog.release(entry);
    };
    const apply = (): void => {
      for (const { consumer, tags } of acknowledged) this.takeFrom(consumer, tags, consume);
      this.activeQueueConsumers?.prepared.delete(transaction);
      this.ackWriter.confirmRemoved(unit);
      finishRemovals(this, unit, this.backlog, () => this.isRetired);
      this.markUsed(null);
    };
    return { unit, apply };
  }

  /** Sets aside what a transaction that is being prepared has acknowledged, and gives those of them that are stored. */
  protected holdPrepared({ transaction, acknowledged }: Request<'prepare'>): AcknowledgedMessages[] {
    const entries = this.entriesOf(acknowledged);
    if (entries.length > 0) this.queueConsumers.prepared.set(transaction, { entries, since: this.context.now() });
    const ofClosed = acknowledged.filter(({ consumer }) => !this.queueConsumers.isReader(this.subscriber(consumer)));
    return this.ackWriter.heldRowsOf(entries, new Set(this.entriesOf(ofClosed)));
  }

  /** Called when the actor is told to go, before it waits for its last replies. */
  protected stop(): void {
    this.isRetired = true;
    this.inspector?.stop();
    this.sweep.stop();
    this.activeWriter?.discard();
    this.backlog.stop();
    this.activeAckWriter?.flush();
    this.activeAckWriter?.stop();
  }

  private openQueueConsumers(): QueueConsumers {
    const queueConsumers = new QueueConsumers(
      this,
      this.backlog,
      this.ackWriter,
      this.policy,
      this.topic === null,
      this,
    );
    if (this.idleConsumer !== null) queueConsumers.resume(this.idleConsumer);
    this.idleConsumer = null;
    return (this.activeQueueConsumers = this.markUsed(queueConsumers));
  }

  private backlogChanged(): void {
    if (this.readerCount > 0) this.queueConsumers.backlogChanged();
    else this.wake();
  }

  /** Calls `done` once all that consumers have acknowledged or given up so far is synced. */
  private barrier(done: Done): void {
    const sync: Done = (refusal) => this.ackWriter.barrier((failure) => done(failure ?? refusal));
    if (this.activeWriter === null) sync(null);
    else this.activeWriter.barrier(sync);
  }

  private newInspector(): ScanRunner {
    const { backlog, queueConsumers, ackWriter } = this;
    return new ScanRunner({
      actor: this,
      backlog,
      queueConsumers,
      ackWriter,
      expire: (entry) => {
        if (this.expire(entry) !== 'expired') this.sweepAgain();
      },
      purged: () => this.dropped.purged++,
      moved: () => this.dequeued++,
    });
  }

  private settle({ consumer, tags, credit }: Notice<'settle'>): void {
    if (credit) this.queueConsumers.setCredit(this.subscriber(consumer), credit);
    this.takeFrom(consumer, tags, (entry) => {
      this.noteConsumed(entry);
      this.ackWriter.remove(entry);
    });
    this.context.flushLater(this);
  }

  private noteConsumed({ loaded }: Entry): void {
    this.dequeued++;
    if (this.policy.advisoryForConsumed && loaded) announceConsumed(this.context, loaded);
  }

  private entriesOf(acknowledged: readonly AcknowledgedTags[]): Entry[] {
    const entries: Entry[] = [];
    for (const { consumer, tags } of acknowledged) {
      const { inFlight } = this.subscriber(consumer);
      forEachTag(tags, (tag) => entries.push(known(inFlight.get(tag))));
    }
    return entries;
  }

  private reject({ consumer, tags, cause }: Notice<'reject'>): void {
    const death: DeadLetterCause = cause === null ? EXPIRED : { reason: 'poisoned', cause };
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
      this.ackWriter.saveRedeliveries(entry);
    }
    const held: [tag: number, entry: Entry][] = [];
    forEachTag(request.held, (tag) => {
      const entry = inFlight.remove(tag);
      if (entry) held.push([tag, entry]);
    });
    this.queueConsumers.putBack(inFlight.takeAll());
    for (const [tag, entry] of held) inFlight.push(tag, entry);
    this.queueConsumers.remove(subscriber);
    if (held.length === 0) this.queueConsumers.subscribers.delete(subscriber.address);
    this.backlog.setHasReaders(this.queueConsumers.readerCount > 0);
    this.barrier((failure) => this.conclude(request, failure));
  }

  private giveBack({ consumer, tags }: AcknowledgedTags): void {
    const entries: Entry[] = [];
    this.takeFrom(consumer, tags, (entry) => entries.push(entry));
    this.queueConsumers.putBack(entries);
  }

  private takeFrom(consumer: Address, tags: TagRanges, use: (entry: Entry) => void): void {
    const subscriber = this.subscriber(consumer);
    forEachTag(tags, (tag) => use(known(subscriber.inFlight.remove(tag))));
    if (subscriber.inFlight.size === 0 && !this.queueConsumers.isReader(subscriber))
      this.queueConsumers.subscribers.delete(consumer);
  }

  private subscriber(address: Address): Subscriber {
    const subscriber = this.queueConsumers.subscribers.get(address);
    invariant(subscriber, 'only a subscriber settles messages');
    return subscriber;
  }

  private retire(request: Request<'retire'>): void {
    const refusal = refusalToDelete(request, this.destination, this.readerCount > 0, this.isIdle);
    if (refusal) return this.conclude(request, refusal);
    this.stop();
    this.context.retire(this, () => {
      for (const entry of this.activeQueueConsumers?.inFlight() ?? []) this.backlog.release(entry);
      this.backlog.discard();
      this.context.counters.keepCountsOf(this.report());
      this.conclude(request, null);
    });
  }
}

function known(entry: Entry | undefined): Entry {
  invariant(entry, 'a consumer settles only what it has');
  return entry;
}
