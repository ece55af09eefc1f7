import type { HeldRows } from '../../model/branch-operations.js';
import type { Failure } from '../../model/errors.js';
import { Message } from '../../model/message.js';
import type { StoreId, Unit, UnitResult } from '../../model/store-operations.js';
import type { UncommittedSends } from '../operator/operator-mail.js';
import type { Actor, Done } from '../system/actor.js';
import { STORE, type Address } from '../system/address.js';
import type { Asker, Joint, Notice, Reach, RecoveredPart, Request, Sender } from '../system/mail.js';
import type { BlockedProducer, DropCounts } from '../system/reports.js';
import type { Occupancy } from './admission.js';
import { storeBranchPart } from './branch-part.js';
import { DeadLetterOutbox } from './dead-letter-post.js';
import { EXPIRED } from './dead-letter.js';
import { Parking } from './parking.js';

/** Something that takes effect once its unit is in the store. */
export interface Change {
  readonly unit: Unit;
  apply(result: UnitResult, done: Done): void;
}

/** What a queue or a topic does with the messages that it takes in. */
export interface Inlet extends Occupancy {
  readonly dropped: DropCounts;
  /** `sender` is null for the broker itself. */
  plan(messages: readonly Message[], sender: Sender | null, reach: Reach): Change;
}

/** The part of a commit that is not its sends. */
export interface Consumption {
  readonly unit: Unit;
  apply(): void;
}

interface Uncommitted {
  readonly messages: Message[];
  readonly sender: Sender;
  readonly since: number;
  isPrepared: boolean;
}

/** Messages that are to enter together. */
interface Arrival {
  readonly messages: readonly Message[];
  readonly sender: Sender | null;
  readonly reach: Reach;
  readonly joint: Joint | null;
}

const NO_CONSUMPTION: Consumption = { unit: [], apply: () => {} };
const ABANDONED: Failure = {
  code: 'limit-reached',
  reason: 'The message was dropped while it waited for room',
};

/** The way into a queue or a topic: admission, uncommitted sends, and the trip through the store. */
export class Intake {
  private readonly uncommitted = new Map<number, Uncommitted>();
  /** How many writes each sender has in the store's hands. */
  private readonly writing = new Map<Address, number>();
  private readonly parking: Parking;
  private readonly deadLetters: DeadLetterOutbox;
  private isDiscarded = false;

  constructor(
    private readonly actor: Actor,
    private readonly inlet: Inlet,
    prepared: readonly RecoveredPart[],
  ) {
    this.parking = new Parking(actor, inlet, (send) => this.admit(send));
    this.deadLetters = new DeadLetterOutbox(actor);
    for (const { transaction, clientId, messages } of prepared) {
      const sender = { clientId, connectionId: '', resends: 'never' } as const;
      const sent = messages.map((packed) => Message.fromPacked(packed));
      this.keepUncommitted(transaction, sent, sender).isPrepared = true;
    }
  }

  get isIdle(): boolean {
    return this.uncommitted.size + this.writing.size === 0 && this.parking.isEmpty;
  }

  receive(mail: Request<'send' | 'adopt' | 'listUncommitted'> | Notice<'rollback' | 'dropParked'>): void {
    switch (mail.kind) {
      case 'listUncommitted':
        return this.actor.answer(mail, this.uncommittedSends());
      case 'send':
        return mail.isAbandoned ? this.abandon(mail) : this.parking.offer(mail);
      case 'adopt':
        return this.takeIn(mail, { ...mail, sender: null }, NO_CONSUMPTION);
      case 'rollback':
        return this.rollBack(mail.transaction);
      case 'dropParked':
        this.dropParked((send) => send.from === mail.connection);
        return this.parking.blocked.gone(mail.connection);
    }
  }

  /** `owner` is null where nothing is stored. */
  prepare(request: Request<'prepare'>, owner: StoreId | null, held: readonly HeldRows[]): void {
    const sent = this.uncommitted.get(request.transaction);
    const messages = (sent?.messages ?? []).filter((message) => message.persistent).map((message) => message.packed);
    const clientId = sent?.sender.clientId ?? '';
    if (sent) sent.isPrepared = true;
    storeBranchPart(this.actor, request, owner === null ? null : { owner, clientId, messages, held });
  }

  commit(request: Request<'commit'>, consumption: Consumption = NO_CONSUMPTION): void {
    const { transaction, joint } = request;
    const sent = this.takeUncommitted(transaction);
    const arrival = { messages: sent?.messages ?? [], sender: sent?.sender ?? null, reach: 'all', joint } as const;
    // A commit that fails is followed by a rollback or, for a prepared branch, by another try.
    this.takeIn(request, arrival, consumption, () => {
      if (sent === undefined || this.isDiscarded) return;
      this.keepUncommitted(transaction, sent.messages, sent.sender).isPrepared = sent.isPrepared;
    });
  }

  roomMayBeFree(): void {
    this.parking.recheckSoon();
  }

  blocked(): BlockedProducer[] {
    return this.parking.reports();
  }

  private uncommittedSends(): UncommittedSends[] {
    return [...this.uncommitted.values()]
      .filter(({ messages }) => messages.length > 0)
      .map(({ messages, sender, since, isPrepared }) => ({
        clientId: sender.clientId,
        count: messages.length,
        since,
        isPrepared,
      }));
  }

  /** Lets go of everything, when the destination goes. */
  discard(): void {
    this.isDiscarded = true;
    this.dropParked(() => true);
    this.parking.blocked.gone(null);
    for (const transaction of this.uncommitted.keys()) this.takeUncommitted(transaction);
  }

  private admit(send: Request<'send'>): void {
    const { messages, transaction, sender } = send;
    if (transaction === 0) return this.takeIn(send, { messages, sender, reach: 'all', joint: null }, NO_CONSUMPTION);
    this.keepUncommitted(transaction, messages, sender);
    this.actor.conclude(send, null);
  }

  private keepUncommitted(transaction: number, messages: readonly Message[], sender: Sender): Uncommitted {
    const { context } = this.actor;
    const sent = this.uncommitted.get(transaction) ?? { messages: [], sender, since: context.now(), isPrepared: false };
    this.uncommitted.set(transaction, sent);
    const { memory } = context;
    const account = memory.accountOf(this.actor.address);
    for (const message of messages) {
      memory.hold(message, account);
      sent.messages.push(message);
    }
    return sent;
  }

  private rollBack(transaction: number): void {
    for (const { send, blockedAt } of this.parking.remove((parked) => parked.transaction === transaction)) {
      // One that had met no limit has only been undone, like those that were admitted.
      if (blockedAt === null) this.actor.conclude(send, null);
      else this.abandon(send);
    }
    this.takeUncommitted(transaction);
    this.roomMayBeFree();
  }

  private takeUncommitted(transaction: number): Uncommitted | undefined {
    const sent = this.uncommitted.get(transaction);
    this.uncommitted.delete(transaction);
    for (const message of sent?.messages ?? []) this.actor.context.memory.release(message);
    return sent;
  }

  private takeIn(request: Asker, arrival: Arrival, consumption: Consumption, onFailure?: () => void): void {
    const { messages, sender, reach, joint } = arrival;
    const now = this.actor.context.now();
    const expired = messages.filter((message) => message.hasExpired(now));
    const live = expired.length === 0 ? messages : messages.filter((message) => !message.hasExpired(now));
    const change = this.inlet.plan(live, sender, reach);
    const unit = consumption.unit.length === 0 ? change.unit : [...change.unit, ...consumption.unit];
    const bytes = live.reduce((sum, message) => sum + message.size, 0);
    this.parking.bytesInTransit += bytes;
    const done: Done = (failure) => {
      this.parking.bytesInTransit -= bytes;
      if (failure) onFailure?.();
      else this.actor.context.tallies.of(this.inlet.destination).enqueuedBytes += bytes;
      this.roomMayBeFree();
      this.actor.conclude(request, failure);
    };
    const apply = (result: UnitResult): void => {
      consumption.apply();
      change.apply(result, (failure) => this.expire(expired, () => done(failure)));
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
      if (outcome.failure) done(outcome.failure);
      else apply(outcome.value);
    });
  }

  /** These pass every limit, so their sender waits for the dead letters instead, and cannot outrun the store. */
  private expire(messages: readonly Message[], then: () => void): void {
    if (messages.length === 0) return then();
    this.inlet.dropped.expired += messages.length;
    for (const message of messages) this.deadLetters.offer(message, EXPIRED);
    this.deadLetters.post(then);
  }

  private dropParked(isUnwanted: (send: Request<'send'>) => boolean): void {
    for (const { send } of this.parking.remove(isUnwanted)) this.abandon(send);
  }

  private abandon(send: Request<'send'>): void {
    const { messages, sender, transaction } = send;
    const { actor, inlet } = this;
    inlet.dropped.abandoned += messages.length;
    // A transaction's sends were never more than tentative.
    if (transaction === 0) {
      actor.context.dropLog.note('abandoned', inlet.destination, messages.length, { clientId: sender.clientId });
    }
    actor.conclude(send, ABANDONED);
  }
}
