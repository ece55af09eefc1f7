import { missingDestination, type Failure } from '../../model/errors.js';
import { MAX_PARKED_BYTES, SEND_CREDIT_BYTES } from '../../model/limits.js';
import type { Message } from '../../model/message/message.js';
import { policyFor } from '../../model/settings/policy-map.js';
import { SequenceList } from '../../model/support/sequence-list.js';
import type { CommandOf, Respond } from '../client.js';
import type { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Latch } from '../system/latch.js';
import type { ResponseOrder, PendingResponse } from '../system/response-order.js';
import type { Transaction } from './transaction.js';
import type { DeliveryScope, Sender, ProducerMail, EnqueueMail } from '../destination/enqueue-mail.js';
import type { RouteTo } from '../routing/route.js';
import { endUse, type DestinationCounters } from '../statistics/destination-counters.js';
import type { StatisticsContext } from '../statistics/statistics-context.js';
import type { UsageContext } from '../system/usage-context.js';

/** A batch is admitted or refused whole, so it is kept to this share of the smallest limit that it could overshoot. */
const BATCH_SHARE_OF_LIMIT = 1 / 128;

/** Consecutive messages for one destination, of one delivery mode and transaction. They succeed or fail together. */
interface Batch {
  readonly route: RouteTo<EnqueueMail>;
  readonly counters: DestinationCounters;
  readonly reach: DeliveryScope;
  readonly transaction: Transaction | null;
  readonly persistent: boolean;
  readonly pending: PendingResponse;
  readonly maxBytes: number;
  messages: Message[];
  bytes: number;
  /** Some of its sends get no answer, or one that the application does not wait for. */
  hasUnanswered: boolean;
  hasUnawaited: boolean;
}

export interface SendingConnection extends Actor<UsageContext & StatisticsContext, ProducerMail> {
  readonly identity: Sender;
  readonly responseOrder: ResponseOrder;
  readonly unfinished: Latch;
  reportFailure(failure: Failure): void;
  updateReading(): void;
}

/** A connection's messages on their way to their destinations. */
export class SendBatcher {
  private bytesInFlight = 0;
  /** Parked batches that count against the bound for those, rather than against the connection's credit. */
  private readonly blockedBatches = new Set<Batch>();
  private blockedBytes = 0;
  private openBatches = new Map<Address, Batch>();
  private latest: Batch | null = null;
  private readonly inFlight = new SequenceList<Batch>();
  private dropsBlocked = false;
  private onCredit: (() => void) | null = null;
  /** Where a failover client's parked sends were dropped. Were a later one stored, their resends would pass for repeats. */
  private readonly gaps = new Set<Address>();

  constructor(private readonly connection: SendingConnection) {}

  /** One parked send, however large, never stops the connection. */
  get hasCredit(): boolean {
    return (
      this.bytesInFlight < SEND_CREDIT_BYTES && (this.blockedBytes < MAX_PARKED_BYTES || this.blockedBatches.size === 1)
    );
  }

  add(
    route: RouteTo<EnqueueMail>,
    message: Message,
    reach: DeliveryScope,
    transaction: Transaction | null,
    command: CommandOf<'send'>,
    respond: Respond | null,
  ): void {
    let batch = this.latest?.route === route ? this.latest : this.openBatches.get(route.address);
    const fits =
      batch?.transaction === transaction &&
      batch.persistent === message.persistent &&
      batch.reach === reach &&
      batch.bytes + message.size <= batch.maxBytes;
    if (batch === undefined || !fits) {
      if (batch) this.dispatch(batch);
      batch = this.begin(route, reach, transaction, message.persistent);
    }
    this.latest = batch;
    batch.messages.push(message);
    batch.bytes += message.size;
    batch.hasUnanswered ||= command.respond === null;
    batch.hasUnawaited ||= command.awaited !== true;
    this.bytesInFlight += message.size;
    if (respond) this.connection.responseOrder.afterResponse(batch.pending, respond);
  }

  /** For the one command that has run out of credit halfway. `resume` is called in a later turn. */
  awaitCredit(resume: () => void): void {
    this.onCredit = resume;
  }

  flush(): void {
    if (this.latest === null) return;
    for (const batch of this.openBatches.values()) this.dispatch(batch);
    // A new one dies young, with all that it has held.
    this.openBatches = new Map();
    this.latest = null;
  }

  /** A client that waits for answers holds itself back, so its socket is still read and its acknowledgements pass. */
  onBlocked(token: number): void {
    const batch = this.inFlight.get(token);
    if (batch === undefined) return;
    if (this.dropsBlocked) return this.dropBlockedAt(batch.route);
    if (!batch.hasUnanswered) {
      this.blockedBatches.add(batch);
      this.bytesInFlight -= batch.bytes;
      this.blockedBytes += batch.bytes;
    }
    this.connection.responseOrder.markBlocked(batch.pending);
    this.creditReturned();
  }

  /** The client has gone, so nothing of it may go on waiting for room, now or later. */
  dropBlocked(): void {
    this.dropsBlocked = true;
    const blocked = this.inFlight.values().filter(({ pending }) => pending.state === 'blocked');
    for (const route of new Set(blocked.map((batch) => batch.route))) this.dropBlockedAt(route);
  }

  private dropBlockedAt({ address }: RouteTo<EnqueueMail>): void {
    if (this.connection.identity.resends !== 'never') this.gaps.add(address);
    this.connection.context.send(address, { kind: 'dropBlocked', connection: this.connection.address });
  }

  private begin(
    route: RouteTo<EnqueueMail>,
    reach: DeliveryScope,
    transaction: Transaction | null,
    persistent: boolean,
  ): Batch {
    const { responseOrder, unfinished, context } = this.connection;
    const batch: Batch = {
      route,
      counters: context.counters.beginUse(route.destination),
      reach,
      transaction,
      persistent,
      pending: responseOrder.begin(),
      maxBytes: maxBatchBytesFor(route, context),
      messages: [],
      bytes: 0,
      hasUnanswered: false,
      hasUnawaited: false,
    };
    this.openBatches.set(route.address, batch);
    unfinished.enter();
    transaction?.sending.enter();
    transaction?.noteSend(route.address, persistent);
    context.flushLater(this);
    return batch;
  }

  private dispatch(batch: Batch): void {
    const { connection } = this;
    const { route, reach, transaction, messages } = batch;
    batch.messages = [];
    // Branches commit in any order, so a mark of what was stored last would pass one's messages off as resends.
    const sender: Sender = transaction?.isBranch ? { ...connection.identity, resends: 'never' } : connection.identity;
    const send = { kind: 'send', messages, reach, transaction: transaction?.id ?? 0, sender } as const;
    const body = this.gaps.has(route.address) ? ({ ...send, isAbandoned: true } as const) : send;
    const token = connection.ask(route.address, body, ({ failure }) => {
      this.inFlight.remove(token);
      this.end(batch, failure?.code === 'gone' ? missingDestination(route.destination) : failure);
    });
    this.inFlight.push(token, batch);
  }

  private end(batch: Batch, failure: Failure | null): void {
    const { connection } = this;
    const { transaction } = batch;
    endUse(batch.counters, connection.context.now());
    if (this.blockedBatches.delete(batch)) this.blockedBytes -= batch.bytes;
    else this.bytesInFlight -= batch.bytes;
    if (failure && batch.hasUnawaited) transaction?.markRollbackOnly(failure);
    if (failure && batch.hasUnanswered) connection.reportFailure(failure);
    connection.responseOrder.end(batch.pending, failure);
    transaction?.sending.leave();
    connection.unfinished.leave();
    this.creditReturned();
  }

  private creditReturned(): void {
    const { connection, onCredit } = this;
    connection.updateReading();
    if (onCredit === null || !this.hasCredit) return;
    this.onCredit = null;
    connection.context.after(0, onCredit);
  }
}

const maxBatchBytes = new WeakMap<RouteTo<EnqueueMail>, number>();

function maxBatchBytesFor(route: RouteTo<EnqueueMail>, { settings, limits }: UsageContext): number {
  let bytes = maxBatchBytes.get(route);
  if (bytes === undefined) {
    const own = policyFor(settings, route.destination).memoryLimit ?? Infinity;
    bytes = Math.min(own, limits.memory, limits.store, limits.temp) * BATCH_SHARE_OF_LIMIT;
    maxBatchBytes.set(route, bytes);
  }
  return bytes;
}
