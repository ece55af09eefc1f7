import type { LocalTransactionId } from '../protocols/openwire/codec/commands.js';
import type { Transaction } from './api/connection.js';
import type { Message } from './api/message.js';
import type { SendOptions, WaitOptions } from './api/options.js';
import { ConsumedMessage } from './consuming/consumed-message.js';
import type { Delivery } from './consuming/delivery.js';
import { BrokerError, closedError, textOfCause, TransactionError, type MillraceError } from './errors.js';
import { invalidMessage } from './messages/values.js';
import { OutgoingMessage } from './sending/outgoing-message.js';
import type { Producer, ProducerPool } from './sending/producer-pool.js';
import { NOT_CONFIRMED } from './sending/sender.js';
import { defer, DONE, suppressUnhandledRejection, withTimeout } from './promises.js';
import type { BrokerConnection } from './wire/broker-connection.js';
import { transactionInfo } from './wire/commands.js';
import type { OpenWireTransport } from './wire/openwire-transport.js';

/** What exists once the broker has been told. It lives and dies with one link. */
interface ActiveTransaction {
  readonly id: LocalTransactionId;
  readonly link: OpenWireTransport;
  readonly producer: Producer;
}

/** Sends go out as they are made. Acknowledgements go out with the commit, so a rollback has none to undo. */
export class LocalTransaction {
  /** What the application gets. */
  readonly handle: Transaction = {
    // A failed send also fails the commit, so it need not be awaited.
    send: (destination, body, options) => suppressUnhandledRejection(this.send(destination, body, options)),
    ack: (message) => this.enlist(message),
  };
  private begun: ActiveTransaction | null = null;
  private readonly deliveries: Delivery[] = [];
  private readonly sending = new Set<Promise<void>>();
  private rollbackOnly: { readonly cause: unknown } | null = null;
  private isOver = false;

  constructor(
    private readonly channel: BrokerConnection,
    private readonly producers: ProducerPool,
  ) {}

  async commit(options: WaitOptions): Promise<void> {
    const { channel, deliveries } = this;
    if (this.isOver) throw rolledBack(closedError('connection'));
    let begun: ActiveTransaction;
    try {
      options.signal?.throwIfAborted();
      if (this.sending.size > 0) await withTimeout(channel.clock, options, NOT_CONFIRMED, Promise.all(this.sending));
      if (this.rollbackOnly) throw this.rollbackOnly.cause;
      if (this.begun === null && deliveries.length === 0) return void (this.isOver = true);
      begun = this.begin();
      if (!deliveries.every((delivery) => delivery.receiver.canSettle(delivery))) {
        throw new Error('A message that it acknowledges has gone back to the broker');
      }
    } catch (cause) {
      this.rollBack(cause);
      throw cause instanceof TransactionError ? cause : rolledBack(cause);
    }

    this.isOver = true;
    for (const delivery of deliveries) delivery.receiver.commit(delivery, begun.id);
    const outcome = defer();
    channel.asyncRequest(transactionInfo(begun.id, 'commit'), (failure) => {
      this.producers.release(begun.producer);
      for (const delivery of deliveries) delivery.receiver.afterCommit(delivery, failure);
      if (failure) outcome.reject(failure);
      else outcome.resolve();
    });
    await withTimeout(channel.clock, options, 'The broker did not answer', outcome.promise).catch((cause: unknown) => {
      throw cause instanceof BrokerError ? rolledBack(cause) : inDoubt(cause);
    });
  }

  rollBack(cause: unknown): void {
    const { begun, channel } = this;
    if (this.isOver) return;
    this.isOver = true;
    if (begun !== null) {
      const giveBack = (): void => this.producers.release(begun.producer);
      if (begun.link === channel.link) channel.asyncRequest(transactionInfo(begun.id, 'rollback'), giveBack);
      else giveBack();
    }
    for (const delivery of this.deliveries) delivery.receiver.rollBack(delivery, cause);
  }

  private async send(destination: string, body: unknown, options: SendOptions | undefined): Promise<string> {
    const { channel } = this;
    if (this.isOver) throw closedError('transaction');
    let sent = DONE;
    try {
      const draft = new OutgoingMessage(destination, body, options, channel.settings);
      const { id, link, producer } = this.begin();
      const message = draft.toCommand(producer, channel.clock.now(), 0, id);
      const messageId = producer.lastIdText;
      link.checkSize(message);
      const isAwaited = channel.settings.alwaysSyncSend || draft.timeout > 0;
      if (!isAwaited) link.write(message);
      const progress = isAwaited ? channel.request(message) : link.whenWritable();
      if (progress === null) return messageId;
      sent = withTimeout(
        channel.clock,
        { signal: draft.options.signal, timeout: draft.timeout },
        NOT_CONFIRMED,
        progress,
      );
      this.sending.add(sent);
      await sent;
      return messageId;
    } catch (cause) {
      this.rollbackOnly ??= { cause };
      throw cause;
    } finally {
      this.sending.delete(sent);
    }
  }

  private enlist(message: Message): void {
    if (this.isOver) throw closedError('transaction');
    const delivery = ConsumedMessage.unsettledDeliveryOf(message);
    if (delivery?.receiver.channel !== this.channel) {
      throw invalidMessage(
        'A transaction can only acknowledge a message of its own connection that is still unsettled',
      );
    }
    delivery.receiver.enlist(delivery);
    this.deliveries.push(delivery);
  }

  private begin(): ActiveTransaction {
    const { channel } = this;
    const { link } = channel;
    if (this.isOver) throw rolledBack(closedError('connection'));
    if (link === null || (this.begun !== null && this.begun.link !== link)) {
      throw rolledBack(channel.failure ?? this.begun?.link.failure ?? new Error('The connection is interrupted'));
    }
    if (this.begun === null) {
      const id = { kind: 'LocalTransactionId', value: channel.nextSerial(), connectionId: channel.id } as const;
      this.begun = { id, link, producer: this.producers.borrow() };
      link.write(transactionInfo(id, 'begin'));
    }
    return this.begun;
  }
}

function rolledBack(cause: unknown): MillraceError {
  const text = `The transaction was rolled back: ${textOfCause(cause)}`;
  return new TransactionError('transaction-rolled-back', text, { cause });
}

function inDoubt(cause: unknown): MillraceError {
  const text = `The transaction may or may not have been committed: ${textOfCause(cause)}`;
  return new TransactionError('transaction-in-doubt', text, { cause });
}
