import { quote } from '../../model/errors.js';
import type {
  ConsumerControl,
  LocalTransactionId,
  MessageDispatch,
  OpenWireMessage,
} from '../../protocols/openwire/codec/commands.js';
import type { Message } from '../api/message.js';
import type { SendOptions, WaitOptions } from '../api/options.js';
import { BrokerError, closedError, ConnectionError, textOfCause, type MillraceError } from '../errors.js';
import { isTopic } from '../options/destination.js';
import { defer, DONE, ignore, suppressUnhandledRejection, withTimeout, type Deferred } from '../promises.js';
import type { BrokerConnection, ConnectionListener, DispatchListener } from '../wire/broker-connection.js';
import { messagePull, NOTHING_DELIVERED, removeInfo } from '../wire/commands.js';
import { Acknowledger } from './acknowledger.js';
import { DuplicateAudit } from './duplicate-audit.js';
import { ConsumedMessage } from './consumed-message.js';
import { Delivery } from './delivery.js';
import { PrefetchBuffer } from './prefetch-buffer.js';
import type { ConsumerConfig } from './consumer-config.js';
import { failsPreDispatchCheck, isRedeliveryExhausted, redeliveryDelayOf } from './redelivery.js';
import { PendingReceives } from './pending-receives.js';

export type SendReply = (destination: string, body: unknown, options: SendOptions) => Promise<unknown>;

/** One consumer as the broker knows it, and what becomes of each message that it is sent. */
export class Receiver implements ConnectionListener, DispatchListener {
  readonly opened: Deferred<void> = defer();
  readonly closed: Deferred<MillraceError | undefined> = defer();
  readonly acks: Acknowledger;
  /** The groups that a handler is at work on. */
  readonly busyGroups = new Set<string>();
  /** A `stopped` one hands nothing over, but what is in hand can still be settled. */
  state: 'open' | 'stopped' | 'closed' = 'open';
  /** Why it has closed, if not on purpose. */
  failure: MillraceError | undefined;

  private readonly inbox: PrefetchBuffer;
  private readonly waiters: PendingReceives;
  /** Outstanding deliveries that the application has had. */
  private readonly seen = new Set<Delivery>();
  /** By key, what the application held when a link was lost, and the broker has not sent again yet. */
  private readonly orphans = new Map<string, Delivery>();
  /** Deliveries whose transaction has yet to end. */
  private readonly enlisted = new Set<Delivery>();
  private readonly audit: DuplicateAudit | null;
  private lastOrdinal = 0;
  private isBrowsed = false;
  private isCloseDue = false;

  constructor(
    readonly channel: BrokerConnection,
    readonly sendReply: SendReply,
    private readonly plan: ConsumerConfig,
  ) {
    const { consumerId, destination, prefetchSize, optimizedAcknowledge } = plan.info;
    const { clock, settings } = channel;
    const dispatch = (): void => this.dispatch();
    this.acks = new Acknowledger(channel, consumerId, prefetchSize, optimizedAcknowledge);
    this.inbox = new PrefetchBuffer(settings.messagePrioritySupported, !plan.nonBlockingRedelivery, clock, dispatch);
    this.waiters = new PendingReceives(
      clock,
      (timeout) => channel.oneway(messagePull(consumerId, destination, timeout)),
      dispatch,
    );
    this.audit = channel.failover !== null && settings.checkForDuplicates ? new DuplicateAudit() : null;
    channel.listeners.add(this);
    channel.dispatchListeners.set(consumerId.value, this);
    if (channel.link !== null) this.restore();
  }

  /** A message that is ready now. */
  take(): Message | undefined {
    if (this.state !== 'open') return undefined;
    for (let delivery = this.inbox.first; delivery !== undefined; delivery = this.inbox.first) {
      const { groupId } = delivery.wire;
      if (groupId !== null && this.busyGroups.has(groupId)) return undefined;
      this.inbox.remove(delivery);
      if (delivery.state === 'waiting' && this.hasExpired(delivery.wire)) {
        if (this.release(delivery)) this.acks.expire(delivery);
        continue;
      }
      if (groupId !== null && this.plan.role === 'handler') this.busyGroups.add(groupId);
      this.acks.extendPrefetch(this.seen, false);
      delivery.state = 'held';
      if (delivery.isOutstanding) this.seen.add(delivery);
      return new ConsumedMessage(delivery);
    }
    return undefined;
  }

  wait(options: WaitOptions): Promise<Message | null> {
    if (this.state === 'open') return this.waiters.add(options);
    return this.failure ? Promise.reject(this.failure) : Promise.resolve(null);
  }

  /** Gives those who wait what there is, and asks the broker for what is missing. */
  dispatch(): void {
    while (!this.waiters.isEmpty) {
      const message = this.take();
      if (message === undefined) return this.askForMore();
      this.waiters.resolveOldest(message);
    }
  }

  consume(delivery: Delivery): Promise<void> {
    if (this.state === 'closed') return this.refuseSettling();
    if (this.release(delivery)) return this.acks.consume(delivery);
    if (this.isVolatile(delivery)) return DONE;
    this.acks.deferAck(delivery.key);
    if (this.channel.settings.sendAcksAsync) return DONE;
    const text = 'The acknowledgement cannot be confirmed, as the connection was lost after the message came';
    return suppressUnhandledRejection(Promise.reject(new ConnectionError('connection-lost', text)));
  }

  retry(delivery: Delivery, cause: unknown): Promise<void> {
    const { redeliveryPolicy: policy } = this.plan;
    if (this.state === 'closed') return DONE;
    delivery.failures++;
    if (!this.canSettle(delivery)) {
      this.release(delivery);
      return DONE;
    }
    if (isRedeliveryExhausted(policy, delivery.redeliveries)) {
      const reason = cause === undefined ? '' : `: ${textOfCause(cause)}`;
      return this.poison(delivery, `Delivery ${delivery.redeliveries + 1} failed, the last that is allowed${reason}`);
    }
    if (delivery.isOutstanding) this.acks.reportRedelivery(delivery);
    delivery.state = 'waiting';
    this.inbox.scheduleRedelivery(delivery, redeliveryDelayOf(policy, delivery.redeliveries++));
    return DONE;
  }

  poison(delivery: Delivery, cause: unknown = 'The consumer gave the message up'): Promise<void> {
    if (this.state === 'closed') return this.refuseSettling();
    if (!this.release(delivery)) return DONE;
    // ActiveMQ builds the class that is named, so it is always this one.
    const throwable = { className: 'java.lang.Throwable', message: textOfCause(cause), stack: [], cause: null };
    return this.acks.poison(delivery, throwable);
  }

  canSettle(delivery: Delivery): boolean {
    return this.state !== 'closed' && (delivery.isOutstanding || this.isVolatile(delivery));
  }

  enlist(delivery: Delivery): void {
    delivery.state = 'enlisted';
    delivery.isQueued = false;
    this.enlisted.add(delivery);
  }

  commit(delivery: Delivery, transaction: LocalTransactionId): void {
    delivery.state = 'committing';
    if (this.seen.delete(delivery)) this.acks.consumeInTransaction(transaction, delivery);
  }

  /** A commit in doubt has lost its link, so the broker sends the message again if it has not been consumed. */
  afterCommit(delivery: Delivery, failure: MillraceError | null): void {
    if (failure instanceof BrokerError) {
      if (delivery.isOutstanding) this.seen.add(delivery);
      return this.rollBack(delivery, failure);
    }
    this.release(delivery);
    this.discharge(delivery);
  }

  rollBack(delivery: Delivery, cause: unknown): void {
    void this.retry(delivery, cause);
    this.discharge(delivery);
  }

  /** As in Java, it lasts until the transactions that acknowledge its messages end. They may be waiting for this call. */
  closeAfterTransactions(): Promise<void> {
    if (this.enlisted.size === 0) return this.close();
    this.isCloseDue = true;
    this.stop();
    return DONE;
  }

  stop(): void {
    if (this.state === 'open') this.state = 'stopped';
    this.waiters.settleAll(this.failure);
  }

  /** Resolves when the broker has confirmed it, and with it all acknowledgements; or at the `closeTimeout`. */
  async close(failure?: MillraceError): Promise<void> {
    const { channel } = this;
    if (this.state === 'closed') return this.closed.promise.then(ignore);
    const { consumerId } = this.plan.info;
    this.state = 'closed';
    this.failure = failure;
    this.opened.reject(failure ?? closedError('consumer'));
    channel.listeners.delete(this);
    channel.dispatchListeners.delete(consumerId.value);
    this.inbox.retain(() => false);
    this.stop();
    this.acks.flush();

    // The broker counts a delivery for each outstanding message up to this one.
    let last: Delivery | undefined;
    for (const delivery of this.seen) if (delivery.ordinal > (last?.ordinal ?? 0)) last = delivery;
    this.seen.clear();
    const removed = channel.request(
      removeInfo(consumerId, last?.wire.messageId?.brokerSequenceId ?? NOTHING_DELIVERED),
    );
    await withTimeout(channel.clock, { timeout: channel.settings.closeTimeout }, '', removed).catch(ignore);
    this.closed.resolve(failure);
  }

  receive(command: MessageDispatch | ConsumerControl): void {
    if (command.kind === 'MessageDispatch') {
      this.waiters.endPull(command.message === null);
      if (command.message === null) this.isBrowsed = this.plan.role === 'browser';
      else
        this.admit(
          new Delivery(this, command.destination, command.message, ++this.lastOrdinal, command.redeliveryCounter),
        );
    } else if (command.close) {
      this.fail(new BrokerError('consumer-aborted', `The broker has closed the consumer of ${quote(this.plan.label)}`));
    } else {
      this.acks.prefetch = command.prefetch;
    }
    this.dispatch();
  }

  interrupted(failure: MillraceError): void {
    // To begin again would show the same messages twice.
    if (this.plan.role === 'browser') return void this.close(failure);
    this.acks.interrupted();
    for (const delivery of this.seen) {
      delivery.isOutstanding = false;
      if (delivery.state !== 'waiting' && !this.isVolatile(delivery)) this.orphans.set(delivery.key, delivery);
    }
    this.seen.clear();
    this.inbox.retain((delivery) => {
      delivery.isOutstanding = false;
      return this.isVolatile(delivery);
    });
    this.waiters.endPull(true);
    this.dispatch();
  }

  restore(): void {
    this.acks.prefetch = this.plan.info.prefetchSize;
    this.channel.asyncRequest(this.plan.info, (failure) => {
      if (failure === null) this.opened.resolve();
      else if (failure instanceof BrokerError) this.fail(failure);
    });
    this.dispatch();
  }

  ended(failure: MillraceError): void {
    void this.close(failure);
  }

  private admit(delivery: Delivery): void {
    if (this.acks.ackIfDeferred(delivery)) return;
    const orphan = this.orphans.size > 0 ? this.orphans.get(delivery.key) : undefined;
    if (orphan === undefined) return this.admitNew(delivery);
    this.orphans.delete(orphan.key);
    orphan.wire = delivery.wire;
    orphan.ordinal = delivery.ordinal;
    orphan.redeliveries = Math.max(orphan.redeliveries, delivery.redeliveries);
    orphan.isOutstanding = true;
    this.seen.add(orphan);
    // If the application asks for more without having settled it, it may have dropped it, so it gets it again.
    if (orphan.state === 'held' && this.plan.role === 'consumer') this.inbox.add(orphan);
  }

  private admitNew(delivery: Delivery): void {
    if (this.audit !== null && this.isVolatile(delivery) && this.audit.isDuplicate(delivery)) {
      void this.acks.consume(delivery);
    } else if (this.plan.role !== 'browser' && failsPreDispatchCheck(this.plan.redeliveryPolicy, delivery)) {
      void this.poison(delivery, `It came back unacknowledged ${delivery.redeliveries} times, more than is allowed`);
    } else {
      this.inbox.add(delivery);
    }
  }

  private askForMore(): void {
    const isDry = this.inbox.first === undefined && !this.inbox.isBlocked;
    if (isDry && this.isBrowsed) return this.waiters.settleAll(null);
    if (isDry && this.channel.link !== null) {
      if (this.acks.prefetch === 0) return this.waiters.startPull();
      return this.acks.extendPrefetch(this.seen, true);
    }
    this.waiters.expireOverdue();
  }

  /** Ends the delivery here, and says whether the broker is waiting to hear of it. */
  private release(delivery: Delivery): boolean {
    delivery.state = 'over';
    delivery.isQueued = false;
    if (delivery.isOutstanding) this.seen.delete(delivery);
    else this.orphans.delete(delivery.key);
    return delivery.isOutstanding;
  }

  private discharge(delivery: Delivery): void {
    this.enlisted.delete(delivery);
    if (this.isCloseDue && this.enlisted.size === 0) void this.close();
  }

  /** No broker would send it again, so this copy is the only one. */
  private isVolatile({ destination }: Delivery): boolean {
    return this.plan.info.subscriptionName === null && destination !== null && isTopic(destination);
  }

  private hasExpired({ expiration }: OpenWireMessage): boolean {
    const { settings, clock } = this.channel;
    const checks = settings.consumerExpiryCheckEnabled && this.plan.role !== 'browser';
    return expiration > 0 && checks && expiration < clock.now();
  }

  private refuseSettling(): Promise<void> {
    return suppressUnhandledRejection(Promise.reject(this.failure ?? closedError('consumer')));
  }

  private fail(failure: MillraceError): void {
    // Before it has opened, the call that opens it is told. Afterwards, a handler has no call to be told through.
    if (this.plan.role === 'handler') this.opened.promise.then(() => this.channel.reporter.error(failure), ignore);
    void this.close(failure);
  }
}
