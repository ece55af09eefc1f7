import type { HeldRows } from '../../model/branch-operations.js';
import type { Failure } from '../../model/errors.js';
import { Message } from '../../model/message.js';
import { hasResult, type StoreId, type Unit, type UnitResult } from '../../model/store-operations.js';
import type { UncommittedSends } from '../operator/operator-mail.js';
import type { Actor, Done } from '../system/actor.js';
import { STORE, type Address } from '../system/address.js';
import type { Asker, Joint, Notice, Outcome, Reach, RecoveredPart, Request, Sender } from '../system/mail.js';
import type { BlockedProducer, DropCounts } from '../system/reports.js';
import type { Occupancy } from './admission.js';
import { storeBranchPart } from './branch-part.js';
import { DeadLetterOutbox } from './dead-letter-post.js';
import { EXPIRED } from './dead-letter.js';
import { isTooLarge, writeInPieces } from './large-write.js';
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
  bytes: number;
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

/** A stretch of a large commit. */
interface Piece {
  /** With those that have expired. */
  readonly messages: readonly Message[];
  readonly change: Change;
}

/** How many pieces of a large commit enter in one turn. */
const PIECES_PER_TURN = 4;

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
  /** While a large commit enters, the store's later answers wait here, since they have later positions. */
  private deferred: (() => void)[] | null = null;
  private isDiscarded = false;

  constructor(
    private readonly actor: Actor,
    private readonly inlet: Inlet,
    prepared: readonly RecoveredPart[],
  ) {
    this.parking = new Parking(actor, inlet, (send) => this.admit(send));
    for (const { transaction, clientId, messages } of prepared) {
      const sender = { clientId, connectionId: '', resends: 'never' } as const;
      const sent = messages.map((packed) => Message.fromPacked(packed));
      this.keepUncommitted(transaction, sent, sender).isPrepared = true;
    }
  }

  get isIdle(): boolean {
    return this.uncommitted.size + this.writing.size === 0 && this.parking.isEmpty;
  }

  /** A new one would do just as well. */
  get remembersNothing(): boolean {
    return this.isIdle && this.parking.bytesInTransit === 0 && this.parking.blocked.isEmpty;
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
    const messages = (sent?.messages ?? []).filter((message) => message.persistent);
    const clientId = sent?.sender.clientId ?? '';
    if (sent) sent.isPrepared = true;
    storeBranchPart(this.actor, request, owner === null ? null : { owner, clientId, messages: [], held }, messages);
  }

  commit(request: Request<'commit'>, consumption: Consumption = NO_CONSUMPTION): void {
    const { transaction, joint } = request;
    const pending = this.uncommitted.get(transaction);
    if (pending && isTooLarge(pending.bytes, joint, this.actor.context)) {
      return this.commitInPieces(request, pending, consumption);
    }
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
    const sent = this.uncommitted.get(transaction) ?? {
      messages: [],
      bytes: 0,
      sender,
      since: context.now(),
      isPrepared: false,
    };
    this.uncommitted.set(transaction, sent);
    const { memory } = context;
    const account = memory.accountOf(this.actor.address);
    for (const message of messages) {
      memory.hold(message, account);
      sent.messages.push(message);
      sent.bytes += message.size;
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
    // A moved message enters even if it has expired: dead-lettered outside the move's unit, a crash would lose it.
    const expired = sender === null && joint !== null ? [] : messages.filter((message) => message.hasExpired(now));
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
    const written = (outcome: Outcome<UnitResult>): void => {
      if (this.deferred) return void this.deferred.push(() => written(outcome));
      this.endWrite(from);
      if (outcome.failure) done(outcome.failure);
      else apply(outcome.value);
    };
    this.actor.ask(STORE, { kind: 'write', unit, urgent: true, joint }, written);
  }

  /** The messages stay counted until they have entered. */
  private commitInPieces(request: Request<'commit'>, sent: Uncommitted, consumption: Consumption): void {
    const { actor, inlet } = this;
    const { transaction, joint, from } = request;
    const pieces: Piece[] = [];
    const expired: Message[] = [];
    const plan = (messages: readonly Message[]): Unit => {
      const now = actor.context.now();
      for (const message of messages) if (message.hasExpired(now)) expired.push(message);
      const live = messages.filter((message) => !message.hasExpired(now));
      const change = inlet.plan(live, sent.sender, 'all');
      pieces.push({ messages, change });
      return change.unit;
    };
    const written = (outcome: Outcome<UnitResult>): void => {
      if (this.deferred) return void this.deferred.push(() => written(outcome));
      if (outcome.failure) {
        this.endWrite(from);
        this.uncommitted.set(transaction, sent);
        if (this.isDiscarded) this.takeUncommitted(transaction);
        return actor.conclude(request, outcome.failure);
      }
      consumption.apply();
      this.enter(pieces, outcome.value, (failure) => {
        this.endWrite(from);
        const bytes = expired.reduce((sum, { size }) => sum - size, sent.bytes);
        actor.context.tallies.of(inlet.destination).enqueuedBytes += bytes;
        this.expire(expired, () => actor.conclude(request, failure));
      });
    };
    this.uncommitted.delete(transaction);
    this.writing.set(from, (this.writing.get(from) ?? 0) + 1);
    writeInPieces(actor, { unit: consumption.unit, joint }, sent.messages, plan, written);
  }

  private enter(pieces: readonly Piece[], result: UnitResult, done: Done): void {
    const { actor } = this;
    const deferred: (() => void)[] = (this.deferred = []);
    let taken = 0;
    const enterFrom = (index: number, failure: Failure | null): void => {
      const piece = pieces[index];
      if (piece === undefined) {
        this.deferred = null;
        done(failure);
        for (const written of deferred) written();
        return;
      }
      const own = result.slice(taken, (taken += piece.change.unit.filter(hasResult).length));
      for (const message of piece.messages) actor.context.memory.release(message);
      this.roomMayBeFree();
      piece.change.apply(own, (pieceFailure) => {
        const goOn = (): void => enterFrom(index + 1, failure ?? pieceFailure);
        if ((index + 1) % PIECES_PER_TURN !== 0) return goOn();
        // Unlike a timer, a request also keeps a destination that is being deleted until all has entered.
        actor.request(STORE, { kind: 'write', unit: [], urgent: true, joint: null }, goOn);
      });
    };
    enterFrom(0, null);
  }

  private endWrite(sender: Address): void {
    const left = (this.writing.get(sender) ?? 0) - 1;
    if (left > 0) this.writing.set(sender, left);
    else this.writing.delete(sender);
  }

  /** These pass every limit, so their sender waits for the dead letters instead, and cannot outrun the store. */
  private expire(messages: readonly Message[], then: () => void): void {
    if (messages.length === 0) return then();
    this.inlet.dropped.expired += messages.length;
    new DeadLetterOutbox(this.actor).expire(messages, EXPIRED, then);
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
