import type { Destination } from '../../model/destination/destination.js';
import { invariant } from '../../model/errors.js';
import { MAX_GROUPS_PER_QUEUE } from '../../model/limits.js';
import type { MemoryAccount, Message } from '../../model/message/message.js';
import { policyFor } from '../../model/settings/policy-map.js';
import type { Policy } from '../../model/settings/settings.js';
import type { AcknowledgedMessages } from '../../model/store/branch-operations.js';
import type { StoreId } from '../../model/store/store-id.js';
import type { Timer } from '../../model/support/clock.js';
import { ScanRunner } from '../admin/scan-runner.js';
import { announceConsumed } from '../advisories/events.js';
import { BacklogMemoryLimit } from '../backlog/backlog-memory-limit.js';
import { Backlog } from '../backlog/backlog.js';
import type { Entry, StoredRange } from '../backlog/entry.js';
import { ExpirySweep, type ExpiryResult, type SweepOwner } from '../backlog/expiry-sweep.js';
import type { StoredTopic } from '../backlog/paging/pager.js';
import { DeadLetterWriter, type DeadLetterSource } from '../dead-letters/dead-letter-writer.js';
import { EXPIRED, type DeadLetterCause } from '../dead-letters/dead-letter.js';
import type { Subscriber } from '../dispatch/subscriber.js';
import { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Done } from '../system/done.js';
import type { IdleReleasable } from '../system/idle-sweeper.js';
import type { Notice, Request, MailOf } from '../system/mail.js';
import { noDrops, type BacklogReport, type BlockedProducer, type DropCounts } from '../system/reports.js';
import { forEachTag } from '../system/tags.js';
import { AckWriter } from './ack-writer.js';
import { RESENT, type Positions } from './append-builder.js';
import { refusalToDelete } from './deletion-check.js';
import type { DestinationContext } from './destination-context.js';
import type { TagRanges, AcknowledgedTags, StoredContents } from './enqueue-mail.js';
import type { PendingDequeue } from './enqueue-pipeline.js';
import { finishRemovals, splitLargeRemoval } from './large-removal.js';
import { QueueConsumers, type QueueConsumersEvents } from './queue-consumers.js';
import type { BaseQueueMail } from './queue-mail.js';

export interface BaseQueueOptions {
  readonly address: Address<BaseQueueMail>;
  readonly destination: Destination;
  readonly id: StoreId;
  readonly contents: StoredContents;
  /** `<client id>:<name>` for a subscription queue, and null for a queue. */
  readonly subscription: string | null;
  readonly topic: StoredTopic | null;
  readonly account: MemoryAccount;
}

/**
 * An actor that keeps messages until a consumer acknowledges them: a queue, or the queue of a durable subscription.
 * Most queues are idle most of the time, so helpers such as the `active...` fields are created on first use and
 * released when the queue has been idle for a while.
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
  private activeConsumers: QueueConsumers | null = null;
  private activeAckWriter: AckWriter | null = null;
  private activeDeadLetterWriter: DeadLetterWriter | null = null;
  private scanRunner: ScanRunner | null = null;
  /** The queue's only consumer, kept here while the consumer is idle and `activeConsumers` has been released. */
  private idleConsumer: Subscriber | null = null;
  private isWatchedForIdleness = false;
  private wasUsed = false;
  private enqueued = 0;
  private dequeued = 0;
  private nextStep: Timer | null = null;
  private isRetired = false;

  constructor(context: DestinationContext, options: BaseQueueOptions) {
    super(context, options.address);
    const { destination, id, topic, account, contents } = options;
    const policy = policyFor(context.settings, destination);
    this.destination = destination;
    this.id = id;
    this.subscription = options.subscription;
    this.topic = topic;
    this.policy = policy;
    this.account = account;
    const kind = topic === null ? 'queue' : 'durable';
    this.backlog = new Backlog(this, {
      destination,
      id,
      topic,
      stored: contents.lanes,
      policy,
      memoryLimit: new BacklogMemoryLimit(context, account, destination, policy, kind),
      dropped: this.dropped,
      reader: this,
    });
    this.sweep = new ExpirySweep(this, this.backlog, policy.expireMessagesPeriod);
    for (const { transaction, held } of contents.prepared) {
      const entries = held.flatMap((acks) => this.backlog.takePrepared(acks));
      if (entries.length > 0) this.consumers.addRecovered(transaction, entries);
    }
    this.sweep.step();
  }

  get ackWriter(): AckWriter {
    return (this.activeAckWriter ??= this.markUsed(new AckWriter(this, this.id, this.backlog)));
  }

  protected get consumers(): QueueConsumers {
    return this.activeConsumers ?? this.createConsumers();
  }

  private get deadLetterWriter(): DeadLetterWriter {
    return (this.activeDeadLetterWriter ??= this.markUsed(new DeadLetterWriter(this)));
  }

  protected get readerCount(): number {
    return this.activeConsumers?.readerCount ?? (this.idleConsumer === null ? 0 : 1);
  }

  protected get hasConsumers(): boolean {
    return this.activeConsumers?.hasConsumers ?? this.idleConsumer !== null;
  }

  protected get isIdle(): boolean {
    const { backlog, activeConsumers, activeAckWriter, activeDeadLetterWriter } = this;
    const isInUse =
      this.readerCount + (activeConsumers?.subscribers.size ?? 0) + (activeDeadLetterWriter?.size ?? 0) > 0;
    return backlog.waiting === 0 && !isInUse && (activeAckWriter?.isIdle ?? true) && !backlog.damaged?.hasStored;
  }

  receive(mail: MailOf<BaseQueueMail>): void {
    switch (mail.kind) {
      case 'settle':
        return this.settle(mail);
      case 'reject':
        return this.reject(mail);
      case 'consume':
        this.consumers.add(mail);
        this.backlog.setHasReaders(true);
        this.context.flushLater(this);
        return this.conclude(mail, null);
      case 'drain':
        this.consumers.drain(this.subscriber(mail.from), mail);
        return this.context.flushLater(this);
      case 'cancel':
        return this.cancel(mail);
      case 'returnMessages':
        return this.returnMessages(mail);
      case 'rollback':
        this.activeConsumers?.prepared.delete(mail.transaction);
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
        return (this.scanRunner ??= this.markUsed(this.createScanRunner())).receive(mail);
      case 'retire':
        return this.retire(mail);
    }
  }

  flush(): void {
    if (this.isRetired) return;
    // Scans go first, or busy consumers would never let them load a page. A scan is bounded, so consumers cannot
    // starve.
    this.scanRunner?.step();
    if (this.activeConsumers !== null) this.markUsed(this.activeConsumers);
    this.activeDeadLetterWriter?.step();
    const dispatchHasMore = this.activeDeadLetterWriter?.isBehind !== true && this.activeConsumers?.step() === true;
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
    return this.deadLetterWriter.expire(entry);
  }

  sweepAgain(): void {
    this.sweep.request();
  }

  requeued(consumer: Address): void {
    const subscriber = this.activeConsumers?.subscribers.get(consumer) ?? this.idleConsumer;
    if (subscriber?.address === consumer) this.consumers.backOff(subscriber);
  }

  tooManyGroups(): void {
    const text = `A queue has over ${MAX_GROUPS_PER_QUEUE} open message groups; the oldest lose their owners`;
    this.context.log('warn', text, { destination: this.destination });
  }

  releaseIdleParts(): boolean {
    const { wasUsed, activeConsumers: consumers } = this;
    this.wasUsed = false;
    if (this.isRetired) return true;
    if (wasUsed) return false;
    if (this.awaitsReplies || this.activeAckWriter?.isIdle === false || this.activeDeadLetterWriter?.isIdle === false)
      return false;
    if (this.scanRunner?.isIdle === false || !this.releaseOwnParts()) return false;
    this.scanRunner = this.activeDeadLetterWriter = null;
    if (consumers?.isIdle) {
      this.idleConsumer = consumers.subscribers.values().next().value ?? null;
      this.idleConsumer?.inFlight.trim();
      this.activeConsumers = null;
    }
    // Consumers that are still active need the AckWriter. Their next step registers the queue for another idle check.
    if (this.activeConsumers === null) this.activeAckWriter = null;
    this.backlog.trim();
    this.trim();
    this.isWatchedForIdleness = false;
    return true;
  }

  override report(): BacklogReport {
    let inFlight = this.activeDeadLetterWriter?.size ?? 0;
    let { oldestAt } = this.backlog;
    for (const subscriber of this.activeConsumers?.subscribers.values() ?? []) {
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
      rejected: this.activeDeadLetterWriter?.size ?? 0,
      lacksDeadLetterSpace: this.activeDeadLetterWriter?.isOutOfSpace ?? false,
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
    let index = 0;
    for (const message of messages) {
      const position = index < positions.length ? (positions[index] ?? 0) : 0;
      index++;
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

  /** Enqueues stored messages without caching them. Call this only while `backlog.skipsCaching` is true. */
  protected enqueueRange(range: StoredRange): void {
    this.backlog.addRange(range);
    this.enqueued += range.count;
    this.sweep.step();
  }

  /** Records that a helper was created or used, and registers the queue with the idle sweeper. */
  protected markUsed<Part>(part: Part): Part {
    if (!this.isWatchedForIdleness) this.context.idleSweeper.add(this);
    this.isWatchedForIdleness = this.wasUsed = true;
    return part;
  }

  /** Releases a subclass's idle helpers, and returns whether none remain. */
  protected releaseOwnParts(): boolean {
    return true;
  }

  /** Plans the removal of a transaction's acknowledged messages, which stay in flight until the commit is stored. */
  protected dequeueFor({ transaction, acknowledged, atomicGroup }: Request<'commit'>): PendingDequeue {
    const writeBatch = splitLargeRemoval(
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
      this.activeConsumers?.prepared.delete(transaction);
      this.ackWriter.confirmRemoved(writeBatch);
      finishRemovals(this, writeBatch, this.backlog, () => this.isRetired);
      this.markUsed(null);
    };
    return { writeBatch, apply };
  }

  /** Sets aside the messages that a transaction being prepared has acknowledged, and returns the stored ones. */
  protected holdPrepared({ transaction, acknowledged }: Request<'prepare'>): AcknowledgedMessages[] {
    const entries = this.entriesOf(acknowledged);
    if (entries.length > 0) this.consumers.prepared.set(transaction, { entries, since: this.context.now() });
    const ofClosed = acknowledged.filter(({ consumer }) => !this.consumers.isReader(this.subscriber(consumer)));
    return this.ackWriter.preparedAcksOf(entries, new Set(this.entriesOf(ofClosed)));
  }

  /** Called when the queue is deleted, before it waits for its last replies. */
  protected stop(): void {
    this.isRetired = true;
    this.scanRunner?.stop();
    this.sweep.stop();
    this.activeDeadLetterWriter?.discard();
    this.backlog.stop();
    this.activeAckWriter?.flush();
    this.activeAckWriter?.stop();
  }

  private createConsumers(): QueueConsumers {
    const consumers = new QueueConsumers(this, this.backlog, this.ackWriter, this.policy, this.topic === null, this);
    if (this.idleConsumer !== null) consumers.resume(this.idleConsumer);
    this.idleConsumer = null;
    return (this.activeConsumers = this.markUsed(consumers));
  }

  private backlogChanged(): void {
    if (this.readerCount > 0) this.consumers.backlogChanged();
    else this.wake();
  }

  /** Calls `done` once all acknowledgements and rejections so far are synced. */
  private barrier(done: Done): void {
    const sync: Done = (refusal) => this.ackWriter.barrier((failure) => done(failure ?? refusal));
    if (this.activeDeadLetterWriter === null) sync(null);
    else this.activeDeadLetterWriter.barrier(sync);
  }

  private createScanRunner(): ScanRunner {
    const { backlog, consumers, ackWriter } = this;
    return new ScanRunner({
      actor: this,
      backlog,
      consumers,
      ackWriter,
      expire: (entry) => {
        if (this.expire(entry) !== 'expired') this.sweepAgain();
      },
      purged: () => this.dropped.purged++,
      moved: () => this.dequeued++,
    });
  }

  private settle({ consumer, tags, credit }: Notice<'settle'>): void {
    if (credit) this.consumers.setCredit(this.subscriber(consumer), credit);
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
      forEachTag(tags, (tag) => entries.push(requireEntry(inFlight.get(tag))));
    }
    return entries;
  }

  private reject({ consumer, tags, cause }: Notice<'reject'>): void {
    const failure: DeadLetterCause = cause === null ? EXPIRED : { reason: 'poisoned', cause };
    this.takeFrom(consumer, tags, (entry) => this.deadLetterWriter.reject(entry, failure, consumer));
    this.context.flushLater(this);
  }

  private cancel(request: Request<'cancel'>): void {
    const subscriber = this.subscriber(request.from);
    const { inFlight } = subscriber;
    // A message that a transaction held may be missing here, if the transaction has committed since.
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
    this.consumers.putBack(inFlight.takeAll());
    for (const [tag, entry] of held) inFlight.push(tag, entry);
    this.consumers.remove(subscriber);
    if (held.length === 0) this.consumers.subscribers.delete(subscriber.address);
    this.backlog.setHasReaders(this.consumers.readerCount > 0);
    this.barrier((failure) => this.conclude(request, failure));
  }

  private returnMessages({ consumer, tags }: AcknowledgedTags): void {
    const entries: Entry[] = [];
    this.takeFrom(consumer, tags, (entry) => entries.push(entry));
    this.consumers.putBack(entries);
  }

  private takeFrom(consumer: Address, tags: TagRanges, use: (entry: Entry) => void): void {
    const subscriber = this.subscriber(consumer);
    forEachTag(tags, (tag) => use(requireEntry(subscriber.inFlight.remove(tag))));
    if (subscriber.inFlight.size === 0 && !this.consumers.isReader(subscriber))
      this.consumers.subscribers.delete(consumer);
  }

  private subscriber(address: Address): Subscriber {
    const subscriber = this.consumers.subscribers.get(address);
    invariant(subscriber, 'only a subscriber settles messages');
    return subscriber;
  }

  private retire(request: Request<'retire'>): void {
    const refusal = refusalToDelete(request, this.destination, this.readerCount > 0, this.isIdle);
    if (refusal) return this.conclude(request, refusal);
    this.stop();
    this.context.retire(this, () => {
      for (const entry of this.activeConsumers?.inFlight() ?? []) this.backlog.release(entry);
      this.backlog.discard();
      this.context.counters.keepCountsOf(this.report());
      this.conclude(request, null);
    });
  }
}

function requireEntry(entry: Entry | undefined): Entry {
  invariant(entry, 'a consumer settles only what it has');
  return entry;
}
