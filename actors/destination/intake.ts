import type { Destination } from '../../model/destination.js';
import type { Failure } from '../../model/errors.js';
import type { Message } from '../../model/message.js';
import type { Unit, UnitResult } from '../../model/store-operations.js';
import type { Actor, Done } from '../system/actor.js';
import { STORE, type Address } from '../system/address.js';
import type { Asker, Joint, Notice, Request } from '../system/mail.js';
import type { DropCounts } from '../system/reports.js';
import { DeadLetterOutbox } from './dead-letter-post.js';
import { EXPIRED } from './dead-letter.js';
import { Parking } from './parking.js';

/** Something that takes effect once its unit is in the store. */
export interface Change {
  readonly unit: Unit;
  apply(result: UnitResult, done: Done): void;
}

/** What a queue or a topic does with the messages that it takes in. */
export interface Inlet {
  readonly destination: Destination;
  readonly dropped: DropCounts;
  /** Whether the store takes persistent messages off its hands, so that they need no memory. */
  readonly pagesFromStore: boolean;
  /** `clientId` is the sender's, or null for the broker itself. */
  plan(messages: readonly Message[], clientId: string | null): Change;
}

/** The part of a commit that is not its sends. */
export interface Consumption {
  readonly unit: Unit;
  apply(): void;
}

const NO_CONSUMPTION: Consumption = { unit: [], apply: () => {} };
const ABANDONED: Failure = {
  code: 'limit-reached',
  reason: "The message was dropped while it waited for the broker's memory to have room",
};

/** The way into a queue or a topic: admission, uncommitted sends, and the trip through the store. */
export class Intake {
  private readonly uncommitted = new Map<number, { messages: Message[]; clientId: string }>();
  /** How many writes each sender has in the store's hands. */
  private readonly writing = new Map<Address, number>();
  private readonly parking: Parking;
  private readonly deadLetters: DeadLetterOutbox;

  constructor(
    private readonly actor: Actor,
    private readonly inlet: Inlet,
  ) {
    this.parking = new Parking(actor, inlet.destination, (send) => this.admit(send));
    this.deadLetters = new DeadLetterOutbox(actor);
  }

  receive(mail: Request<'send' | 'adopt'> | Notice<'rollback' | 'dropParked'>): void {
    switch (mail.kind) {
      case 'send':
        return this.needsMemory(mail) && this.parking.mustWait ? this.parking.park(mail) : this.admit(mail);
      case 'adopt':
        return this.takeIn(mail, mail.messages, null, mail.joint, NO_CONSUMPTION);
      case 'rollback':
        this.dropParked((send) => send.transaction === mail.transaction);
        this.takeUncommitted(mail.transaction);
        return;
      case 'dropParked':
        return this.dropParked((send) => send.from === mail.connection);
    }
  }

  commit(request: Request<'commit'>, consumption: Consumption = NO_CONSUMPTION): void {
    const sent = this.takeUncommitted(request.transaction);
    this.takeIn(request, sent?.messages ?? [], sent?.clientId ?? null, request.joint, consumption);
  }

  /** Lets go of everything, when the destination goes. */
  discard(): void {
    this.dropParked(() => true);
    for (const transaction of this.uncommitted.keys()) this.takeUncommitted(transaction);
    this.deadLetters.flush();
  }

  /** The messages of one send have one delivery mode. */
  private needsMemory({ messages, transaction }: Request<'send'>): boolean {
    return transaction !== 0 || !this.inlet.pagesFromStore || messages[0]?.persistent !== true;
  }

  private admit(send: Request<'send'>): void {
    const { messages, transaction, clientId } = send;
    if (transaction === 0) return this.takeIn(send, messages, clientId, null, NO_CONSUMPTION);
    const sent = this.uncommitted.get(transaction) ?? { messages: [], clientId };
    this.uncommitted.set(transaction, sent);
    for (const message of messages) {
      this.actor.context.memory.hold(message);
      sent.messages.push(message);
    }
    this.actor.conclude(send, null);
  }

  private takeUncommitted(transaction: number): { messages: Message[]; clientId: string } | undefined {
    const sent = this.uncommitted.get(transaction);
    this.uncommitted.delete(transaction);
    for (const message of sent?.messages ?? []) this.actor.context.memory.release(message);
    return sent;
  }

  private takeIn(
    request: Asker,
    messages: readonly Message[],
    clientId: string | null,
    joint: Joint | null,
    consumption: Consumption,
  ): void {
    const now = this.actor.context.now();
    const expired = messages.filter((message) => message.hasExpired(now));
    const live = expired.length === 0 ? messages : messages.filter((message) => !message.hasExpired(now));
    const change = this.inlet.plan(live, clientId);
    const unit = consumption.unit.length === 0 ? change.unit : [...change.unit, ...consumption.unit];
    const apply = (result: UnitResult): void => {
      consumption.apply();
      this.inlet.dropped.expired += expired.length;
      for (const message of expired) this.deadLetters.offer(message, EXPIRED);
      change.apply(result, (failure) => this.actor.conclude(request, failure));
    };

    const { from } = request;
    const writes = this.writing.get(from) ?? 0;
    // What needs no storing still goes through the store behind its sender's writes, so as not to overtake them.
    if (unit.length === 0 && joint === null && writes === 0) return apply([]);
    this.writing.set(from, writes + 1);
    this.actor.ask(STORE, { kind: 'write', unit, urgent: true, joint }, (outcome) => {
      const left = (this.writing.get(from) ?? 0) - 1;
      if (left > 0) this.writing.set(from, left);
      else this.writing.delete(from);
      if (outcome.failure) this.actor.conclude(request, outcome.failure);
      else apply(outcome.value);
    });
  }

  private dropParked(isUnwanted: (send: Request<'send'>) => boolean): void {
    for (const send of this.parking.remove(isUnwanted)) {
      this.inlet.dropped.abandoned += send.messages.length;
      this.actor.conclude(send, ABANDONED);
    }
  }
}
