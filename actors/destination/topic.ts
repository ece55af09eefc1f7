import { isTemporary, type Destination } from '../../model/destination.js';
import type { MemoryAccount, Message } from '../../model/message.js';
import { policyFor } from '../../model/policy-map.js';
import type { Policy } from '../../model/settings.js';
import type { StoreId } from '../../model/store-operations.js';
import { announceArrivals } from '../advisories/events.js';
import { isAdvisory } from '../advisories/topics.js';
import { Actor, gather, type Done } from '../system/actor.js';
import { stewardOf, threadOf } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { Reviewed } from '../system/idle-review.js';
import type { Contents, HoldingPlan, Incoming, Reach, Request, Route, Sender } from '../system/mail.js';
import { noDrops, type DropCounts, type TopicReport } from '../system/reports.js';
import { Appends, withoutResends } from './appends.js';
import { DeadLetterOutbox } from './dead-letter-post.js';
import { Holding } from './holding.js';
import { Intake, type Change, type Inlet } from './intake.js';
import { RecoveryBuffer } from './recovery-buffer.js';
import { refusalToRetire } from './retirement.js';
import type { SubscriptionTable } from './subscription-table.js';
import { TopicHoldings } from './topic-holdings.js';

/** Gives each message to every subscriber: one copy to each shard that has any, and one stored copy for durable ones. */
export class Topic extends Actor implements Inlet, Reviewed {
  readonly destination: Destination;
  readonly dropped: DropCounts = noDrops();
  readonly needsTemp = false;
  readonly isBeingRead = true;
  private readonly id: StoreId;
  readonly policy: Policy;
  private readonly account: MemoryAccount;
  /** What the other shards hold for their subscribers. They report it only if the topic has a limit, or memory is full. */
  private readonly bytesByShard = new Map<number, number>();
  private activeIntake: Intake | null = null;
  private wasUsed = false;
  private readonly holdings: TopicHoldings;
  private readonly recovery: RecoveryBuffer | null;
  private readonly subscribersByShard = new Map<number, number>();
  private enqueued = 0;

  constructor(
    context: Context,
    { address, destination, id }: Route,
    { prepared }: Contents,
    private readonly subscriptions: SubscriptionTable,
  ) {
    super(context, address);
    this.destination = destination;
    this.id = id;
    this.policy = policyFor(context.settings, destination);
    this.account = context.memory.accountOf(address);
    if (prepared.length > 0) this.openIntake(prepared);
    if (this.policy.memoryLimit !== null) this.account.onChange = () => this.activeIntake?.roomMayBeFree();
    this.holdings = new TopicHoldings(context, id, this.policy);
    const recovery = this.policy.subscriptionRecoveryPolicy;
    const remembers = recovery.kind !== 'none' && !isTemporary(destination) && !isAdvisory(destination);
    this.recovery = remembers ? new RecoveryBuffer(recovery, context) : null;
  }

  /** A message counts once for all subscribers, and the one that is furthest behind holds all that the others do. */
  get memoryBytes(): number {
    return this.bytesByShard.size === 0
      ? this.account.bytes
      : Math.max(this.account.bytes, ...this.bytesByShard.values());
  }

  get stores(): boolean {
    return this.holdings.size > 0;
  }

  get spills(): boolean {
    return this.hasSubscribers;
  }

  private get hasSubscribers(): boolean {
    return this.holdings.size + this.subscribersByShard.size > 0;
  }

  private get isIdle(): boolean {
    return !this.hasSubscribers && (this.activeIntake?.isIdle ?? true);
  }

  private get intake(): Intake {
    this.wasUsed = true;
    return this.activeIntake ?? this.openIntake([]);
  }

  receive(mail: Incoming): void {
    switch (mail.kind) {
      case 'usage':
        this.bytesByShard.set(mail.shard, mail.bytes);
        return this.activeIntake?.roomMayBeFree();
      case 'send':
      case 'adopt':
      case 'rollback':
      case 'dropParked':
      case 'listUncommitted':
        return this.intake.receive(mail);
      case 'prepare':
        return this.intake.prepare(mail, this.id === 0 ? null : this.id, []);
      case 'isIdle':
        return this.answer(mail, this.isIdle);
      case 'commit':
        return this.intake.commit(mail);
      case 'deadLetter':
        return new DeadLetterOutbox(this).write(mail.messages, mail.death, true, () => this.conclude(mail, null));
      case 'subscribe':
        return this.subscribe(mail);
      case 'unsubscribe':
        return this.unsubscribe(mail);
      case 'addHolding':
        this.addHolding(mail.holding);
        return this.conclude(mail, null);
      case 'dropHolding':
        return this.dropHolding(mail);
      case 'retire':
        return this.retire(mail);
      default:
        this.unexpected(mail);
    }
  }

  plan(messages: readonly Message[], sender: Sender | null, reach: Reach): Change {
    const appends = new Appends(this.id, this.policy, sender);
    const handToHoldings = this.holdings.plan(messages, sender?.clientId ?? null, reach, appends);
    return {
      unit: appends.operations,
      apply: (result, done) => {
        const positions = appends.positions(result);
        const fresh = withoutResends(messages, positions);
        this.dropped.resent += messages.length - fresh.length;
        this.enqueued += fresh.length;
        handToHoldings(positions);
        if (reach !== 'all') return done(null);
        this.recovery?.add(fresh);
        announceArrivals(this.context, this.policy, fresh, this.hasSubscribers);
        this.publish(fresh, done);
      },
    };
  }

  override report(): TopicReport {
    return {
      kind: 'topic',
      destination: this.destination,
      consumers: [...this.subscribersByShard.values()].reduce((sum, count) => sum + count, 0),
      durableSubscriptions: this.holdings.size,
      memoryBytes: this.memoryBytes,
      memoryLimit: this.policy.memoryLimit,
      blocked: this.activeIntake?.blocked() ?? [],
      enqueued: this.enqueued,
      dropped: { ...this.dropped },
    };
  }

  releaseIdleParts(): boolean {
    const { wasUsed } = this;
    this.wasUsed = false;
    if (wasUsed || this.awaitsReplies || this.activeIntake?.remembersNothing === false) return false;
    this.activeIntake = null;
    this.trim();
    return true;
  }

  private openIntake(prepared: Contents['prepared']): Intake {
    this.context.idleReview.add(this);
    return (this.activeIntake = new Intake(this, this, prepared));
  }

  /** The sender's credit returns only when every shard has its copy, so no ring can fall behind without bound. */
  private publish(messages: readonly Message[], done: Done): void {
    const rotate = this.policy.dispatchPolicy === 'roundRobin';
    gather(
      this.subscribersByShard.keys(),
      (shard, taken) =>
        this.request(stewardOf(shard), { kind: 'publish', topic: this.address, messages, rotate }, taken),
      done,
    );
  }

  /** The replay travels ahead of the live messages on the same path, so it joins them with no gap or duplicate. */
  private subscribe(request: Request<'subscribe'>): void {
    const shard = threadOf(request.from);
    this.subscribersByShard.set(shard, (this.subscribersByShard.get(shard) ?? 0) + 1);
    const messages = this.past(request.retroactive);
    this.context.send(stewardOf(shard), {
      kind: 'attach',
      topic: this.address,
      consumer: request.from,
      messages,
      isLimited: this.policy.memoryLimit !== null,
    });
    this.conclude(request, null);
  }

  private unsubscribe(request: Request<'unsubscribe'>): void {
    const shard = threadOf(request.from);
    const left = (this.subscribersByShard.get(shard) ?? 0) - 1;
    if (left > 0) this.subscribersByShard.set(shard, left);
    else this.subscribersByShard.delete(shard);
    this.context.send(stewardOf(shard), { kind: 'detach', topic: this.address, consumer: request.from });
    this.conclude(request, null);
  }

  private addHolding(plan: HoldingPlan): void {
    const { context, holdings } = this;
    const { id, address, retroactive } = plan;
    const subscription = this.subscriptions.acquire(plan.subscription);
    context.spawn(new Holding(context, this.destination, this.account, holdings, plan, subscription.name));
    holdings.add({ id, address, subscription, retroactive: this.replaysTo(retroactive) }, this.past(retroactive));
  }

  private dropHolding(request: Request<'dropHolding'>): void {
    const holder = this.holdings.remove(request.holding);
    if (holder) this.subscriptions.release(holder.subscription);
    this.request(request.holding, { kind: 'retire', when: 'now' }, (failure) => this.conclude(request, failure));
  }

  private replaysTo(retroactive: boolean): boolean {
    return this.recovery !== null && (retroactive || this.policy.alwaysRetroactive);
  }

  private past(retroactive: boolean): Message[] {
    return this.replaysTo(retroactive) ? (this.recovery?.replay() ?? []) : [];
  }

  private retire(request: Request<'retire'>): void {
    const refusal = refusalToRetire(request, this.destination, this.hasSubscribers, this.isIdle);
    if (refusal) return this.conclude(request, refusal);
    this.activeIntake?.discard();
    this.context.retire(this, () => {
      this.recovery?.discard();
      this.context.tallies.keepCountsOf(this.report());
      this.conclude(request, null);
    });
  }
}
