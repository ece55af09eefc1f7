import type { Policy } from '../../model/settings/settings.js';
import type { BacklogContext } from '../backlog/backlog-context.js';
import type { Backlog } from '../backlog/backlog.js';
import type { Entry } from '../backlog/entry.js';
import type { ExpiryResult } from '../backlog/expiry-sweep.js';
import { Dispatcher } from '../dispatch/dispatcher.js';
import { QueueBrowser } from '../dispatch/queue-browser.js';
import { Subscriber } from '../dispatch/subscriber.js';
import type { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { TransactionId } from '../system/ids.js';
import type { Request } from '../system/mail.js';
import { STORE } from '../system/store-mail.js';
import type { AckWriter } from './ack-writer.js';
import { recoveredConsumerOf } from './enqueue-mail.js';
import type { Credit } from './queue-mail.js';

const NOT_READING = { selector: null, browser: false, priority: 0, exclusive: false, credit: null };

/** How long a consumer that has rejected a dead letter waits before it receives that message again. */
const BACK_OFF_MS = 1000;

export interface QueueConsumersEvents {
  expire(entry: Entry): ExpiryResult;
  /** Asks for `step` to be called. */
  wake(): void;
  tooManyGroups(): void;
}

/**
 * The consumers and browsers of one queue. Tracks their credit, runs the dispatcher and sends them their deliveries.
 */
export class QueueConsumers {
  /** Includes closed consumers while a transaction still holds some of their messages. */
  readonly subscribers = new Map<Address, Subscriber>();
  /** The messages that each prepared transaction has acknowledged. Browsers do not see these messages. */
  readonly prepared = new Map<TransactionId, { readonly entries: readonly Entry[]; readonly since: number }>();
  readonly dispatcher: Dispatcher;
  private readonly browsers = new Map<Subscriber, QueueBrowser | null>();
  private served = new Set<Subscriber>();
  private readonly draining = new Set<Subscriber>();
  /** The consumers that grant credit on demand and have found no message since the backlog last changed. */
  private readonly awaitingMessages = new Set<Subscriber>();
  private readonly toNotify = new Set<Subscriber>();
  private dispatched: Entry[] = [];
  private backingOff = 0;

  constructor(
    private readonly actor: Actor<BacklogContext>,
    private readonly backlog: Backlog,
    private readonly ackWriter: AckWriter,
    private readonly policy: Policy,
    consumersCompete: boolean,
    private readonly events: QueueConsumersEvents,
  ) {
    this.dispatcher = new Dispatcher(backlog, policy, consumersCompete, actor.context, {
      dispatched: (subscriber, entry) => {
        this.served.add(subscriber);
        if (policy.persistJMSRedelivered) this.dispatched.push(entry);
      },
      expire: (entry) => events.expire(entry),
      reopened: () => this.backlogChanged(),
      tooManyGroups: () => events.tooManyGroups(),
    });
  }

  get readerCount(): number {
    return this.dispatcher.consumerCount + this.browsers.size;
  }

  get hasConsumers(): boolean {
    return this.dispatcher.consumerCount > 0;
  }

  /** Whether `resume` could restore the whole state: there is at most one ordinary consumer, and it has no work. */
  get isIdle(): boolean {
    const { subscribers, dispatcher, policy } = this;
    const [only] = subscribers.values();
    if (this.backingOff > 0) return false;
    if (only === undefined) return this.prepared.size === 0;
    const hasStartConditions = policy.consumersBeforeDispatchStarts > 0 || policy.timeBeforeDispatchStarts > 0;
    const isPlain = dispatcher.has(only) && dispatcher.exclusiveOwner === null && only.groups.size === 0;
    const hasWork = only.inFlight.size > 0 || only.drain !== null || (only.hasCredit && this.backlog.waiting > 0);
    return subscribers.size === 1 && this.prepared.size === 0 && isPlain && !hasWork && !hasStartConditions;
  }

  /** Takes back the consumer of an earlier instance that was released while idle. */
  resume(subscriber: Subscriber): void {
    this.subscribers.set(subscriber.address, subscriber);
    this.dispatcher.add(subscriber, false);
    if (subscriber.grantsCreditOnDemand) this.awaitingMessages.add(subscriber);
  }

  /**
   * Briefly withholds new arrivals from the consumer, so that a dead letter that keeps failing cannot cause a busy
   * loop.
   */
  backOff(subscriber: Subscriber): void {
    if (subscriber.backsOffFrom !== Infinity) return;
    const { context } = this.actor;
    subscriber.backsOffFrom = context.now();
    this.backingOff++;
    context.after(BACK_OFF_MS, () => {
      subscriber.backsOffFrom = Infinity;
      this.backingOff--;
      this.backlogChanged();
    });
  }

  inFlight(): Entry[] {
    return [...this.subscribers.values()].flatMap((subscriber) => subscriber.inFlight.values());
  }

  add(request: Request<'consume'>): void {
    const subscriber = new Subscriber(request.from, request);
    this.subscribers.set(subscriber.address, subscriber);
    if (request.browser)
      this.browsers.set(subscriber, new QueueBrowser(subscriber, this.backlog, this.browsableInFlight()));
    else this.dispatcher.add(subscriber, request.exclusive);
    if (subscriber.grantsCreditOnDemand) this.toNotify.add(subscriber);
  }

  /**
   * Adds a placeholder for the consumer that acknowledged these entries in a prepared transaction before the restart.
   */
  addRecovered(transaction: TransactionId, entries: readonly Entry[]): void {
    const address = recoveredConsumerOf(transaction);
    const subscriber = new Subscriber(address, NOT_READING);
    for (const [index, entry] of entries.entries()) subscriber.inFlight.push(index + 1, entry);
    this.subscribers.set(address, subscriber);
    this.prepared.set(transaction, { entries, since: this.actor.context.now() });
  }

  remove(subscriber: Subscriber): void {
    this.browsers.get(subscriber)?.close();
    if (!this.browsers.delete(subscriber)) this.dispatcher.remove(subscriber);
    for (const set of [this.served, this.awaitingMessages, this.toNotify]) set.delete(subscriber);
    if (this.draining.has(subscriber)) this.endDrain(subscriber, false);
    // If the subscriber was the exclusive consumer, others may now receive messages.
    this.backlogChanged();
  }

  putBack(entries: readonly Entry[]): void {
    if (this.backlog.putBack(entries)) this.dispatcher.rewindAll();
    this.backlogChanged();
  }

  setCredit(subscriber: Subscriber, credit: Credit): void {
    subscriber.setCredit(credit);
    this.dispatcher.creditChanged(subscriber);
  }

  drain(subscriber: Subscriber, request: Request<'drain'>): void {
    subscriber.drain = request;
    this.draining.add(subscriber);
    this.awaitingMessages.delete(subscriber);
    this.setCredit(subscriber, request.credit);
  }

  /** Answers all pending drains when the queue is deleted, or their consumers would wait for ever. */
  endDrains(): void {
    for (const subscriber of this.draining) this.endDrain(subscriber, false);
  }

  /** Schedules a dispatch step, because consumers that found no message before may find one now. */
  backlogChanged(): void {
    if (this.awaitingMessages.size > 0) {
      for (const subscriber of this.awaitingMessages) this.toNotify.add(subscriber);
      this.awaitingMessages.clear();
    }
    this.events.wake();
  }

  /** Runs one step of dispatch and browsing, and returns whether more work is ready. */
  step(): boolean {
    for (const subscriber of this.draining) subscriber.isSearching = false;
    let hasMore = this.dispatcher.step(this.actor.context.backlogs.searches);
    const complete: Subscriber[] = [];
    for (const [browser, queueBrowser] of this.browsers) {
      const state = queueBrowser?.step(this.actor.context.now(), () => this.served.add(browser));
      if (state === 'more') hasMore = true;
      if (state === 'complete') complete.push(browser);
    }
    this.sendBatches();
    for (const browser of complete) {
      this.browsers.get(browser)?.close();
      this.browsers.set(browser, null);
      this.sendInOrder(() => this.actor.context.send(browser.address, { kind: 'browsed', source: this.actor.address }));
    }
    for (const subscriber of this.draining) {
      const mayHaveMore = subscriber.isSearching && (this.backlog.waiting > 0 || this.browsers.has(subscriber));
      if (!subscriber.hasCredit) this.endDrain(subscriber, true);
      else if (!mayHaveMore) this.endDrain(subscriber, false);
    }
    if (this.toNotify.size > 0) this.notifyAvailable();
    return hasMore;
  }

  private browsableInFlight(): Entry[] {
    const hidden = new Set([...this.prepared.values()].flatMap(({ entries }) => entries));
    return this.inFlight().filter((entry) => !hidden.has(entry));
  }

  private sendBatches(): void {
    if (this.served.size === 0) return;
    const { actor } = this;
    const batches = [...this.served].map(
      (subscriber) => [subscriber.address, subscriber.takeBatch(actor.address)] as const,
    );
    this.served = new Set();
    this.sendInOrder(() => {
      for (const [address, batch] of batches) actor.context.send(address, batch);
    });
  }

  /**
   * With `persistJMSRedelivered`, deliveries wait until their redelivery counts are stored, and all later mail to
   * consumers waits behind them.
   */
  private sendInOrder(send: () => void): void {
    if (!this.policy.persistJMSRedelivered) return send();
    const writeBatch = this.ackWriter.redeliveryOperations(this.dispatched, 1);
    this.dispatched = [];
    this.actor.request(STORE, { kind: 'write', writeBatch, urgent: true, atomicGroup: null }, send);
  }

  private endDrain(subscriber: Subscriber, mayHaveMore: boolean): void {
    const { drain } = subscriber;
    subscriber.drain = null;
    this.draining.delete(subscriber);
    subscriber.giveUpCredit();
    this.dispatcher.creditChanged(subscriber);
    if (subscriber.grantsCreditOnDemand && !mayHaveMore && this.isReader(subscriber))
      this.awaitingMessages.add(subscriber);
    if (drain) this.sendInOrder(() => this.actor.answer(drain, mayHaveMore));
  }

  isReader(subscriber: Subscriber): boolean {
    return this.browsers.has(subscriber) || this.dispatcher.has(subscriber);
  }

  private notifyAvailable(): void {
    for (const subscriber of this.toNotify) {
      if (this.backlog.waiting > 0 || this.browsers.get(subscriber)) {
        this.sendInOrder(() =>
          this.actor.context.send(subscriber.address, { kind: 'available', source: this.actor.address }),
        );
      } else {
        this.awaitingMessages.add(subscriber);
      }
    }
    this.toNotify.clear();
  }
}
