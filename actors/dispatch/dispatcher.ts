import type { Message } from '../../model/message/message.js';
import type { Policy } from '../../model/settings/settings.js';
import type { Clock } from '../../model/support/clock.js';
import type { Backlog } from '../backlog/backlog.js';
import { LOADING, advancePast, type Entry } from '../backlog/entry.js';
import type { ExpiryResult } from '../backlog/expiry-sweep.js';
import type { SearchBudget } from '../backlog/search-budget.js';
import { DispatchStartDelay } from './dispatch-start-delay.js';
import { ExclusiveOwner } from './exclusive-owner.js';
import { MessageGroups, type SkippedRanges } from './message-groups.js';
import { ReadyConsumers } from './ready-consumers.js';
import type { Subscriber } from './subscriber.js';

export interface DispatchEvents {
  dispatched(subscriber: Subscriber, entry: Entry): void;
  expire(entry: Entry): ExpiryResult;
  /** Called when messages that some consumer could not take have become available to it. */
  reopened(): void;
  tooManyGroups(): void;
}

/** Decides which consumer gets which waiting message. */
export class Dispatcher {
  private readonly consumers = new Set<Subscriber>();
  private readonly readyConsumers: ReadyConsumers;
  private readonly exclusive = new ExclusiveOwner();
  private readonly groups: MessageGroups | null;
  private readonly startDelay: DispatchStartDelay;
  /** The budget that each consumer has spent in this step on skipped messages. Credit limits the messages it takes. */
  private readonly spent = new Map<Subscriber, number>();
  /** The consumers whose next message must be read from disk, longest waiting first. */
  private readonly awaitingPages = new Set<Subscriber>();
  private hasMore = false;
  /** Set when the order of the ready consumers changes during a pass, which must then start again. */
  private mustRestart = false;

  /** Message groups, exclusive consumers and the start delay apply only if `consumersCompete`, as on a queue. */
  constructor(
    private readonly backlog: Backlog,
    private readonly policy: Policy,
    private readonly consumersCompete: boolean,
    private readonly clock: Clock,
    private readonly events: DispatchEvents,
  ) {
    this.readyConsumers = new ReadyConsumers(policy);
    this.startDelay = new DispatchStartDelay(policy, clock, () => events.reopened());
    this.groups = consumersCompete ? this.newGroups() : null;
  }

  get consumerCount(): number {
    return this.consumers.size;
  }

  get exclusiveOwner(): Subscriber | null {
    return this.exclusive.current;
  }

  /** Whether the policy is delaying dispatch until more consumers have joined or some time has passed. */
  get isStartDelayed(): boolean {
    return !this.startDelay.isOpen;
  }

  groupOwner(groupId: string): Subscriber | null {
    return this.groups?.ownerOf(groupId) ?? null;
  }

  all(): Iterable<Subscriber> {
    return this.consumers;
  }

  has(subscriber: Subscriber): boolean {
    return this.consumers.has(subscriber);
  }

  /** Whether any consumer's selector matches the message. */
  matchesAnyConsumer(message: Message): boolean {
    for (const { selector } of this.consumers) if (selector?.matches(message, 0) ?? true) return true;
    return false;
  }

  add(subscriber: Subscriber, exclusive: boolean): void {
    this.consumers.add(subscriber);
    this.readyConsumers.join(subscriber);
    if (!this.consumersCompete) return;
    if (exclusive || this.policy.allConsumersExclusiveByDefault) this.exclusive.add(subscriber);
    this.startDelay.consumerJoined(this.consumers.size);
  }

  remove(subscriber: Subscriber): void {
    this.consumers.delete(subscriber);
    this.awaitingPages.delete(subscriber);
    this.readyConsumers.leave(subscriber);
    this.exclusive.remove(subscriber);
    this.groups?.freeAllOf(subscriber);
    if (this.consumers.size === 0) this.startDelay.open();
  }

  /** Rewinds every cursor, after messages have been restored to positions that the cursors may have passed. */
  rewindAll(): void {
    for (const { cursor } of this.consumers) cursor.fill(0);
  }

  creditChanged(subscriber: Subscriber): void {
    if (this.consumers.has(subscriber)) this.readyConsumers.update(subscriber);
  }

  /** Dispatches as much as one step's budget allows, and returns whether more work is ready. */
  step(budget: SearchBudget): boolean {
    if (!this.startDelay.isOpen) return false;
    const hasMore = this.dispatchWithin(budget.forStep);
    if (this.spent.size === 0) return hasMore;
    for (const amount of this.spent.values()) budget.spend(amount);
    this.spent.clear();
    return hasMore;
  }

  private dispatchWithin(budget: number): boolean {
    const now = this.clock.now();
    const owner = this.exclusive.current;
    const candidates = owner === null ? this.readyConsumers.ready : [owner];
    // Each consumer has its own share of the budget, so that one long search does not delay the others.
    const share = budget / candidates.length;
    this.hasMore = false;
    this.askForPagesInTurn();
    // The candidates before `index` have received every message that they can take for now.
    let index = 0;
    while (this.backlog.waiting > 0) {
      const subscriber = candidates[index];
      if (subscriber === undefined || !subscriber.hasCredit) return this.hasMore;
      this.mustRestart = false;
      const entry = this.search(subscriber, share, now);
      if (entry === null) index++;
      else if (this.mayBeOutOfTurn(subscriber, entry)) this.dispatchEarliest(candidates.slice(index), share, now);
      else this.dispatch(subscriber, entry);
      if (this.mustRestart) index = 0;
    }
    return false;
  }

  /** A lane loads one page at a time for the first reader that asks, so one long search must not always ask first. */
  private askForPagesInTurn(): void {
    for (const subscriber of this.awaitingPages) {
      if (this.backlog.peek(subscriber.cursor) !== LOADING) this.awaitingPages.delete(subscriber);
    }
  }

  /**
   * A selector can skip a group's first message, and must not win the group from a consumer that would take that one.
   */
  private mayBeOutOfTurn({ selector, groups }: Subscriber, { message: { groupId } }: Entry): boolean {
    return selector !== null && groupId !== null && this.groups !== null && !groups.has(groupId);
  }

  private dispatchEarliest(candidates: readonly Subscriber[], share: number, now: number): void {
    let earliest: { subscriber: Subscriber; entry: Entry } | null = null;
    for (const subscriber of candidates) {
      const entry = this.search(subscriber, share, now);
      if (entry && (!earliest || this.backlog.compare(entry, earliest.entry) < 0)) earliest = { subscriber, entry };
    }
    if (earliest) this.dispatch(earliest.subscriber, earliest.entry);
  }

  private search(subscriber: Subscriber, share: number, now: number): Entry | null {
    for (;;) {
      const entry = this.backlog.peek(subscriber.cursor);
      subscriber.isSearching = entry !== null;
      if (entry === LOADING) this.awaitingPages.add(subscriber);
      if (entry === null || entry === LOADING) return null;
      const spent = this.spent.size === 0 ? 0 : (this.spent.get(subscriber) ?? 0);
      if (spent >= share) {
        this.hasMore = true;
        return null;
      }
      if (entry.message.hasExpired(now)) {
        const expiry = this.events.expire(entry);
        if (expiry === 'wait') return null;
        if (expiry === 'skip') advancePast(subscriber.cursor, entry);
      } else if (subscriber.backsOffFrom !== Infinity && entry.arrivedAt >= subscriber.backsOffFrom) {
        subscriber.isSearching = false;
        return null;
      } else if (subscriber.selects(entry) && this.groupAllows(subscriber, entry)) {
        return entry;
      } else {
        advancePast(subscriber.cursor, entry);
      }
      this.spent.set(subscriber, spent + subscriber.cost);
    }
  }

  private groupAllows(subscriber: Subscriber, entry: Entry): boolean {
    const { groupId } = entry.message;
    if (groupId === null || this.groups === null || subscriber === this.exclusive.current) return true;
    return this.groups.allows(subscriber, groupId, entry);
  }

  private dispatch(subscriber: Subscriber, entry: Entry): void {
    this.backlog.take(entry);
    const { groupId } = entry.message;
    const startsGroup = groupId !== null && this.groups !== null && this.groups.assign(subscriber, groupId, entry);
    subscriber.inFlight.push(subscriber.send(entry, startsGroup), entry);
    this.readyConsumers.served(subscriber);
    this.events.dispatched(subscriber, entry);
    // The consumed advisory is built from the message at acknowledgement, so the message must then stay loaded.
    if (!this.policy.advisoryForConsumed) this.backlog.unloadIfMemoryLow(entry);
  }

  private newGroups(): MessageGroups {
    return new MessageGroups({
      freed: (skipped) => this.rewind(skipped),
      ownerChanged: (subscriber) => {
        this.readyConsumers.reorder(subscriber);
        this.mustRestart = true;
      },
      overflowed: () => this.events.tooManyGroups(),
    });
  }

  private rewind(skipped: SkippedRanges): void {
    for (const { cursor } of this.consumers) {
      for (const [track, { first }] of skipped) cursor[track] = Math.min(cursor[track] ?? 0, first);
    }
    this.events.reopened();
  }
}
