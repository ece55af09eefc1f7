import { quote, type Failure } from '../../model/errors.js';
import type { Message } from '../../model/message.js';
import type { Respond } from '../client.js';
import type { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Latch } from '../system/latch.js';
import type { Route } from '../system/mail.js';
import type { Progress, Ticket } from '../system/progress.js';
import type { Transaction } from './transaction.js';

/** Consecutive messages for one destination, of one delivery mode and transaction. They succeed or fail together. */
interface Batch {
  readonly route: Route;
  readonly transaction: Transaction | null;
  readonly persistent: boolean;
  readonly ticket: Ticket;
  readonly messages: Message[];
  bytes: number;
  /** Some of its messages have nobody waiting for their outcome. */
  hasUnanswered: boolean;
}

export interface Sender extends Actor {
  readonly clientId: string;
  readonly progress: Progress;
  readonly unfinished: Latch;
  reportFailure(failure: Failure): void;
  creditReturned(): void;
}

/** A connection's messages on their way to their destinations. */
export class Sends {
  bytesInFlight = 0;
  private readonly gathering = new Map<Address, Batch>();
  private latest: Batch | null = null;
  private readonly inFlight = new Map<number, Pick<Batch, 'route' | 'ticket'>>();
  private dropsParked = false;

  constructor(private readonly connection: Sender) {}

  add(route: Route, message: Message, transaction: Transaction | null, respond: Respond | null): void {
    let batch = this.latest?.route === route ? this.latest : this.gathering.get(route.address);
    if (batch === undefined || batch.transaction !== transaction || batch.persistent !== message.persistent) {
      if (batch) this.dispatch(batch);
      batch = this.begin(route, transaction, message.persistent);
    }
    this.latest = batch;
    batch.messages.push(message);
    batch.bytes += message.size;
    this.bytesInFlight += message.size;
    if (respond) this.connection.progress.follow(batch.ticket, respond);
    else batch.hasUnanswered = true;
  }

  flush(): void {
    if (this.latest === null) return;
    for (const batch of this.gathering.values()) this.dispatch(batch);
    this.gathering.clear();
    this.latest = null;
  }

  parked(token: number): void {
    const batch = this.inFlight.get(token);
    if (batch === undefined) return;
    if (this.dropsParked) this.dropParkedAt(batch.route);
    else this.connection.progress.park(batch.ticket);
  }

  /** The client has gone, so nothing of it may go on waiting for room, now or later. */
  dropParked(): void {
    this.dropsParked = true;
    for (const { route, ticket } of this.inFlight.values()) if (ticket.state === 'parked') this.dropParkedAt(route);
  }

  private dropParkedAt({ address }: Route): void {
    this.connection.context.send(address, { kind: 'dropParked', connection: this.connection.address });
  }

  private begin(route: Route, transaction: Transaction | null, persistent: boolean): Batch {
    const { progress, unfinished, context } = this.connection;
    const batch: Batch = {
      route,
      transaction,
      persistent,
      ticket: progress.begin(),
      messages: [],
      bytes: 0,
      hasUnanswered: false,
    };
    this.gathering.set(route.address, batch);
    unfinished.enter();
    transaction?.sending.enter();
    transaction?.noteSend(route.address, persistent);
    context.flushLater(this);
    return batch;
  }

  private dispatch({ route, transaction, ticket, messages, bytes, hasUnanswered }: Batch): void {
    const { connection } = this;
    const send = { kind: 'send', messages, transaction: transaction?.id ?? 0, clientId: connection.clientId } as const;
    const token = connection.ask(route.address, send, (outcome) => {
      const failure = outcome.failure?.code === 'gone' ? missing(route.destination) : outcome.failure;
      this.inFlight.delete(token);
      this.bytesInFlight -= bytes;
      if (failure && transaction) transaction.failure ??= failure;
      if (failure && hasUnanswered) connection.reportFailure(failure);
      connection.progress.end(ticket, failure);
      transaction?.sending.leave();
      connection.unfinished.leave();
      connection.creditReturned();
    });
    this.inFlight.set(token, { route, ticket });
  }
}

export function missing(destination: string): Failure {
  return { code: 'destination-missing', reason: `The destination ${quote(destination)} does not exist` };
}
