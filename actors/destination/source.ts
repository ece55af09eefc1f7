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
import type { Entry } from '../backlog/entry.js';
import { ExpirySweep } from '../backlog/expiry-sweep.js';
import { Headroom } from '../backlog/headroom.js';
import type { Subscriber } from '../dispatch/subscriber.js';
import { Inspector } from '../operator/inspector.js';
import { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Context, Timer } from '../system/context.js';
import type { Acknowledged, Contents, Incoming, Notice, Request, TagRanges } from '../system/mail.js';
import { noDrops, type BacklogReport, type BlockedProducer, type DropCounts } from '../system/reports.js';
import { forEachTag } from '../system/tags.js';
import { RESENT, type Positions } from './appends.js';
import { EXPIRED, type Death } from './dead-letter.js';
import { successorOf } from './fate.js';
import type { Consumption } from './intake.js';
import { finishRemovals, inSteps } from './large-removal.js';
import { Ledger } from './ledger.js';
import { Outlet } from './outlet.js';
import { refusalToRetire } from './retirement.js';

export interface SourcePlan {
  readonly address: Address;
  readonly destination: Destination;
  readonly id: StoreId;
  readonly contents: Contents;
  /** `<client id>:<name>` for a durable subscription's holding, null for a queue. */
  readonly subscription: string | null;
  readonly account: MemoryAccount;
}

/** An actor that keeps messages until a consumer has acknowledged them: a queue, or a durable subscription's holding. */
export abstract class Source extends Actor {
  readonly destination: Destination;
  readonly dropped: DropCounts = noDrops();
  protected readonly id: StoreId;
  readonly policy: Policy;
  protected readonly account: MemoryAccount;
  protected readonly outlet: Outlet;
  private readonly subscription: string | null;
  protected readonly backlog: Backlog;
  private readonly ledger: Ledger;
  private readonly sweep: ExpirySweep;
  /** Made when an operator first looks. */
  private inspector: Inspector | null = null;
  private enqueued = 0;
  private dequeued = 0;
  private nextStep: Timer | null = null;
  private isRetired = false;

  constructor(context: Context, plan: SourcePlan) {
    super(context, plan.address);
    this.destination = plan.destination;
    this.id = plan.id;
    this.subscription = plan.subscription;
    this.policy = policyFor(context.settings, plan.destination);
    this.account = plan.account;
    const wake = (): void => context.flushLater(this);
    const { policy, destination, id } = this;
    const headroom = new Headroom(
      context,
      plan.account,
      destination,
      policy,
      plan.subscription === null ? 'queue' : 'durable',
    );
    this.backlog = new Backlog(this, {
      destination,
      id,
      stored: plan.contents.lanes,
      policy,
      headroom,
      dropped: this.dropped,
      onLoaded: wake,
    });
    this.ledger = new Ledger(this, plan.id, this.backlog);
    const expired = (entry: Entry): void => this.giveUp(entry, EXPIRED);
    this.sweep = new ExpirySweep(this.backlog, context, this.policy.expireMessagesPeriod, expired, wake);
    this.outlet = new Outlet(this, this.backlog, this.ledger, this.policy, plan.subscription === null, {
      expired,
      wake,
      tooManyGroups: () => {
        const text = `A queue has over ${MAX_GROUPS_PER_QUEUE} open message groups; the oldest lose their owners`;
        context.log('warn', text, { destination: this.destination });
      },
    });
    for (const { transaction, held } of plan.contents.prepared) {
      const entries = held.flatMap((rows) => this.backlog.withhold(rows));
      if (entries.length > 0) this.outlet.addAbsent(transaction, entries);
    }
    if (plan.contents.lanes.length > 0) wake();
  }

  protected get isIdle(): boolean {
    const { backlog, outlet, ledger } = this;
    return backlog.waiting + outlet.subscribers.size === 0 && ledger.isIdle && !backlog.damaged?.hasStored;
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
        this.outlet.prepared.delete(mail.transaction);
        return;
      case 'isIdle':
        return this.answer(mail, this.isIdle);
      case 'barrier':
        return this.ledger.barrier((failure) => this.conclude(mail, failure));
      case 'countWaiting':
        return this.answer(mail, this.backlog.waiting);
      case 'findOldest':
        return this.backlog.findOldest((failure) => this.conclude(mail, failure));
      case 'readMessages':
      case 'countDeadLetters':
      case 'workOn':
      case 'examine':
        return (this.inspector ??= this.newInspector()).receive(mail);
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
    const dispatchHasMore = this.outlet.step();
    this.sweep.step();
    this.ledger.flush();
    if (dispatchHasMore && this.nextStep === null) {
      this.nextStep = this.context.after(0, () => {
        this.nextStep = null;
        this.context.flushLater(this);
      });
    }
  }

  override report(): BacklogReport {
    let inFlight = 0;
    let { oldestAt } = this.backlog;
    for (const subscriber of this.outlet.subscribers.values()) {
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
      consumers: this.outlet.readerCount,
      enqueued: this.enqueued,
      dequeued: this.dequeued,
      spilled: this.backlog.spilled,
      cached: this.backlog.cached,
      oldestAt,
      isOldestKnown: this.backlog.isOldestKnown,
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
    this.outlet.backlogChanged();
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
      this.outlet.prepared.delete(transaction);
      this.ledger.forget(unit);
      finishRemovals(this, unit, this.backlog, () => this.isRetired);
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
    this.backlog.stop();
    this.ledger.flush();
    this.ledger.stop();
  }

  private newInspector(): Inspector {
    const { backlog, outlet, ledger } = this;
    return new Inspector({
      actor: this,
      backlog,
      outlet,
      ledger,
      expire: (entry) => this.giveUp(entry, EXPIRED),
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
    this.takeFrom(consumer, tags, (entry) => this.giveUp(entry, death));
    this.context.flushLater(this);
  }

  private giveUp(entry: Entry, death: Death): void {
    if (entry.loaded !== null) return this.bury(entry, death);
    this.ledger.reloading.enter();
    this.backlog.reload(entry, (isDamaged) => {
      if (isDamaged) this.backlog.setAsideDamaged(entry);
      else this.bury(entry, death);
      this.ledger.reloading.leave();
    });
  }

  private bury(entry: Entry, death: Death): void {
    this.dropped[death.reason]++;
    const { loaded, redeliveries } = entry;
    const place = { backlog: this.id, subscription: this.subscription, redeliveries };
    const letter = loaded && successorOf(this.context, loaded, death, this.policy.deadLetterStrategy, place);
    if (letter === null) this.ledger.remove(entry);
    else this.ledger.replaceWithLetter(entry, letter);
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
    this.ledger.barrier((failure) => this.conclude(request, failure));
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
    const refusal = refusalToRetire(request, this.destination, this.outlet.readerCount > 0, this.isIdle);
    if (refusal) return this.conclude(request, refusal);
    this.stop();
    this.context.retire(this, () => {
      for (const entry of this.outlet.inFlight()) this.backlog.release(entry);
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
