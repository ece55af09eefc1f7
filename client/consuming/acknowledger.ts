import type {
  ConsumerId,
  LocalTransactionId,
  MessageId,
  OpenWireDestination,
  Throwable,
} from '../../protocols/openwire/codec/commands.js';
import type { Timer } from '../clock.js';
import { BrokerError } from '../errors.js';
import { defer, DONE, type Deferred } from '../promises.js';
import type { BrokerConnection } from '../wire/broker-connection.js';
import { AckType, messageAck, type AckRange } from '../wire/commands.js';
import { deliveryKeyOf, type Delivery } from './delivery.js';

const OPTIMIZED_SHARE = 0.65;
/** Acknowledgements are gathered only while they come faster than this. */
const GATHER_MS = 2;
/** A failover consumer asks the broker to confirm one in so many, and can then forget them. */
const CONFIRM_EVERY = 512;
/** Past this many, the oldest are forgotten, and would be delivered again if they came back. */
const MAX_DEFERRED_ACKS = 100_000;

/** Consumed deliveries that one acknowledgement covers. */
interface AckBatch extends AckRange {
  last: MessageId | null;
  count: number;
  lastOrdinal: number;
  /** Only with failover. */
  readonly ids: (MessageId | null)[];
  /** Only without `sendAcksAsync`. */
  readonly stored: Deferred<void> | null;
}

/** Writes one consumer's acknowledgements, as few as it can, and follows the broker's window. */
export class Acknowledger {
  /** By how much "delivered" acknowledgements have widened the broker's window. */
  private extension = 0;
  private run: AckBatch | null = null;
  private lastWrite = -Infinity;
  private isWriteDue = false;
  private timer: Timer | null = null;
  private readonly unconfirmed = new Set<AckBatch>();
  private sinceConfirmation = 0;
  /** The keys of messages whose acknowledgement may have been lost with a link. */
  private readonly owed = new Set<string>();

  constructor(
    private readonly channel: BrokerConnection,
    private readonly consumerId: ConsumerId,
    public prefetch: number,
    private readonly optimizes: boolean,
  ) {}

  consume(delivery: Delivery): Promise<void> {
    const { clock, settings, failover } = this.channel;
    const run = this.runFor(delivery);
    run.last = delivery.wire.messageId;
    run.lastOrdinal = delivery.ordinal;
    run.count++;
    if (failover !== null) run.ids.push(run.last);
    this.narrow();

    const holdsBack = this.optimizes && run.stored === null;
    const isFull = run.count >= this.prefetch * (holdsBack ? OPTIMIZED_SHARE : 0.5);
    if (isFull || (!holdsBack && clock.now() - this.lastWrite >= GATHER_MS)) {
      // At once, since a loop over prefetched messages may not let the tick end for a long time.
      this.flush();
      this.channel.link?.flush();
    } else if (holdsBack) {
      this.timer ??= clock.after(settings.optimizeAcknowledgeTimeOut, () => this.flush());
    } else if (!this.isWriteDue) {
      this.isWriteDue = true;
      process.nextTick(this.flushAtEndOfTick);
    }
    return run.stored?.promise ?? DONE;
  }

  poison({ range }: Delivery, cause: Throwable): Promise<void> {
    const ack = messageAck(this.consumerId, AckType.poison, range, null, cause);
    this.flush();
    this.narrow();
    if (!this.channel.settings.sendAcksAsync) return this.channel.request(ack);
    this.channel.oneway(ack);
    return DONE;
  }

  expire({ range }: Delivery): void {
    this.flush();
    this.narrow();
    this.channel.oneway(messageAck(this.consumerId, AckType.expired, range));
  }

  reportRedelivery({ range }: Delivery): void {
    this.channel.oneway(messageAck(this.consumerId, AckType.redelivered, range));
  }

  consumeInTransaction(transaction: LocalTransactionId, { range }: Delivery): void {
    this.flush();
    this.narrow();
    this.channel.oneway(messageAck(this.consumerId, AckType.standard, range, transaction));
  }

  /** Has the broker make up for what the application holds: at half the window, or when it has run dry. */
  extendPrefetch(seen: ReadonlySet<Delivery>, isDry: boolean): void {
    const count = seen.size - this.extension;
    if (count <= 0 || this.prefetch === 0 || (count < this.prefetch / 2 && !isDry)) return;
    const [any] = seen;
    if (any === undefined) return;
    this.flush();
    this.extension += count;
    this.channel.oneway(messageAck(this.consumerId, AckType.delivered, { ...any.range, count }));
  }

  flush(): void {
    const { run, channel } = this;
    if (run === null) return;
    this.run = null;
    this.timer?.cancel();
    this.timer = null;
    this.lastWrite = channel.clock.now();
    const ack = messageAck(this.consumerId, AckType.standard, run);
    if (channel.failover !== null) {
      this.unconfirmed.add(run);
      this.sinceConfirmation += run.count;
    }
    if (run.stored === null && this.sinceConfirmation < CONFIRM_EVERY) return channel.oneway(ack);
    this.sinceConfirmation = 0;
    channel.asyncRequest(ack, (failure) => {
      if (failure === null) this.confirmThrough(run);
      if (failure === null) run.stored?.resolve();
      else if (run.stored !== null) run.stored.reject(failure);
      else if (failure instanceof BrokerError) channel.reporter.error(failure);
    });
  }

  interrupted(): void {
    this.flush();
    this.extension = 0;
    for (const { destination, ids } of this.unconfirmed)
      for (const id of ids) this.deferAck(deliveryKeyOf(destination, id));
    this.unconfirmed.clear();
  }

  /** For a message that is consumed while the broker does not hold it for this consumer. */
  deferAck(key: string): void {
    this.owed.add(key);
    if (this.owed.size <= MAX_DEFERRED_ACKS) return;
    const [oldest = ''] = this.owed;
    this.owed.delete(oldest);
  }

  /** Acknowledges a new delivery if the application has consumed it before, and says whether it has. */
  ackIfDeferred(delivery: Delivery): boolean {
    if (this.owed.size === 0 || !this.owed.delete(delivery.key)) return false;
    void this.consume(delivery);
    return true;
  }

  private readonly flushAtEndOfTick = (): void => {
    this.isWriteDue = false;
    this.flush();
  };

  private runFor({ destination, wire: { messageId }, ordinal }: Delivery): AckBatch {
    if (this.run?.lastOrdinal === ordinal - 1 && isSame(this.run.destination, destination)) return this.run;
    this.flush();
    const stored = this.channel.settings.sendAcksAsync ? null : defer();
    return (this.run = { destination, first: messageId, last: null, count: 0, lastOrdinal: 0, ids: [], stored });
  }

  private narrow(): void {
    if (this.extension > 0) this.extension--;
  }

  private confirmThrough(last: AckBatch): void {
    if (!this.unconfirmed.has(last)) return;
    for (const run of this.unconfirmed) {
      this.unconfirmed.delete(run);
      if (run === last) return;
    }
  }
}

function isSame(one: OpenWireDestination | null, other: OpenWireDestination | null): boolean {
  return one === other || (one?.kind === other?.kind && one?.name === other?.name);
}
