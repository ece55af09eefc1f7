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
import type { Contents, HoldingPlan, Incoming, Reach, Request, Route, Sender } from '../system/mail.js';
import { noDrops, type DropCounts, type TopicReport } from '../system/reports.js';
import { Appends, withoutResends } from './appends.js';
import { Holding } from './holding.js';
import { Intake, type Change, type Inlet } from './intake.js';
import { RecoveryBuffer } from './recovery-buffer.js';
import { refusalToRetire } from './retirement.js';
import { TopicHoldings } from './topic-holdings.js';

/** Gives each message to every subscriber: one copy to each shard that has any, and one stored copy for durable ones. */
export class Topic extends Actor implements Inlet {
  readonly destination: Destination;
  readonly dropped: DropCounts = noDrops();
  readonly needsTemp = false;
  readonly isBeingRead = true;
  private readonly id: StoreId;
  readonly policy: Policy;
  private readonly account: MemoryAccount;
  /** What the other shards hold for their subscribers. They report it only if the topic has a limit, or memory is full. */
  private readonly bytesByShard = new Map<number, number>();
  private readonly intake: Intake;
  private readonly holdings: TopicHoldings;
  private readonly recovery: RecoveryBuffer | null;
  private readonly subscribersByShard = new Map<number, number>();
  private enqueued = 0;

  constructor(context: Context, { address, destination, id }: Route, { prepared }: Contents) {
    super(context, address);
    this.destination = destination;
    this.id = id;
    this.policy = policyFor(context.settings, destination);
    this.account = context.memory.accountOf(address);
    this.intake = new Intake(this, this, prepared);
    if (this.policy.memoryLimit !== null) this.account.onChange = () => this.intake.roomMayBeFree();
    this.holdings = new TopicHoldings(context);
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
    return !this.hasSubscribers && this.intake.isIdle;
  }

  receive(mail: Incoming): void {
    switch (mail.kind) {
      case 'usage':
        this.bytesByShard.set(mail.shard, mail.bytes);
        return this.intake.roomMayBeFree();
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
      case 'subscribe':
        return this.subscribe(mail);
      case 'unsubscribe':
        return this.unsubscribe(mail);
      case 'addHolding':
        this.addHolding(mail.holding);
        return this.conclude(mail, null);
      case 'dropHolding':
        this.holdings.remove(mail.holding);
        return this.request(mail.holding, { kind: 'retire', when: 'now' }, (failure) => this.conclude(mail, failure));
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
      blocked: this.intake.blocked(),
      enqueued: this.enqueued,
      dropped: { ...this.dropped },
    };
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
    this.context.spawn(new Holding(this.context, this.destination, this.account, plan));
    const past = this.past(plan.retroactive);
    this.holdings.add({ ...plan, retroactive: this.replaysTo(plan.retroactive) }, past);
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
    this.intake.discard();
    this.context.retire(this, () => {
      this.recovery?.discard();
      this.context.tallies.keepCountsOf(this.report());
      this.conclude(request, null);
    });
  }
}
