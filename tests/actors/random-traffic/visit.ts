import assert from 'node:assert/strict';
import type { ConsumerOptions } from '../../../actors/client.js';
import type { Destination } from '../../../model/destination.js';
import type { Failure } from '../../../model/errors.js';
import type { Client, Command } from '../client.js';
import { Outcome } from './model.js';
import { Reader, type InHand } from './reader.js';
import { DEAD_LETTERS, isTracked, type World } from './world.js';

interface Transaction {
  readonly outcome: Outcome;
  readonly held: [Reader, InHand[]][];
  isEnding: boolean;
}

/** One connection of one user. It never waits for an answer, and tells the model what each one means. */
export class Visit {
  readonly client: Client;
  readers: Reader[] = [];
  transaction: Transaction | null = null;
  state: 'open' | 'closing' | 'closed' = 'open';
  private readonly connectionId: string;
  /** Sends and acknowledgements that asked for no answer. A later answer speaks for them. */
  private readonly unconfirmed: Outcome[] = [];
  private lastAnswered = 0;

  /** With a `predecessor` it is a failover, and the broker has to close that one. */
  constructor(
    private readonly world: World,
    readonly clientId: string,
    predecessor?: Visit,
  ) {
    this.client = world.rig.open();
    const connectionId = (this.connectionId = predecessor?.connectionId ?? this.client.connectionId);
    predecessor?.abandon();
    this.ask({ kind: 'connect', clientId, connectionId, reconnect: predecessor !== undefined }, (failure) => {
      assert.equal(failure, null);
      predecessor?.ended();
    });
  }

  get isConnected() {
    return this.lastAnswered > 0;
  }

  ask(command: Command, then: (failure: Failure | null) => void = () => {}) {
    const { world } = this;
    const askedAt = ++world.model.clock;
    const mayLag = command.kind === 'commit' && command.awaited;
    const covered = command.kind === 'send' || mayLag ? [] : this.unconfirmed.splice(0);
    world.unanswered.add(command);
    this.client.submit(command, (failure) => {
      assert.ok(world.unanswered.delete(command), `"${command.kind}" was answered twice`);
      if (!mayLag) {
        assert.ok(askedAt > this.lastAnswered, `the answer to "${command.kind}" was overtaken`);
        this.lastAnswered = askedAt;
      }
      if (failure === null && !world.hasStoreFailed) {
        for (const outcome of covered) outcome.learn(true, `a later "${command.kind}" was confirmed`);
      }
      then(failure);
    });
  }

  send(destinations: Destination[], isTransacted: boolean) {
    const { world } = this;
    const transaction = isTransacted ? this.begin() : null;
    if (transaction?.isEnding) return;
    const sentAt = ++world.model.clock;
    const [text, persistent, priority] = [`m${sentAt}`, !world.oneIn(4), world.pick([4, 4, 9])];
    const [isRed, expires] = [world.oneIn(2), world.oneIn(8)];
    const outcomes = destinations.map((destination) => {
      const outcome = transaction?.outcome ?? new Outcome(`the send of ${text} to ${destination}`);
      const stream = [this.client.connectionId, destination, isTransacted, persistent, priority].join();
      world.record({ text, destination, stream, sentAt, persistent, expires, isRed, outcome });
      return outcome;
    });
    const send = this.client.sendOf(world.pick(destinations), text, {
      persistent,
      priority,
      expiration: expires ? world.rig.now + world.rig.random(100) - 10 : 0,
      properties: ['colour', isRed ? 'red' : 'blue'],
      headers: { groupId: world.pick(['', '', 'g', 'h']) || null },
      transaction: transaction?.outcome.name,
    });
    assert.ok(send.kind === 'send');
    const command = { ...send, composite: destinations.length > 1 ? destinations : null };
    if (transaction) return this.client.tell(command);
    if (destinations.every(isTracked) && world.oneIn(2)) {
      this.unconfirmed.push(...outcomes);
      return this.client.tell(command);
    }
    this.ask(command, (failure) => {
      if (failure === null) for (const outcome of outcomes) outcome.learn(true, 'it was confirmed');
      else if (outcomes.length === 1) outcomes[0]?.learn(false, 'it was refused');
    });
  }

  consume(destinations: Destination[], options: Partial<ConsumerOptions>) {
    const reader = new Reader(this.world, this.client, destinations, options);
    this.readers.push(reader);
    this.ask({ kind: 'addConsumer', consumer: reader, options: reader.options }, (failure) => {
      if (failure === null) {
        reader.openedAt = ++this.world.model.clock;
        return;
      }
      assert.ok(failure.code === 'store-failed' || !destinations.every(isTracked), failure.reason);
      this.forget(reader);
    });
  }

  remove(reader: Reader) {
    this.forget(reader);
    const lastSeen = this.world.pick(['none', 'unknown', reader.inHand[0]?.dispatch ?? 'none'] as const);
    this.ask({ kind: 'removeConsumer', consumer: reader, lastSeen }, () => {
      // What a transaction holds may come back at any later time.
      if (this.transaction === null) reader.leftAt = ++this.world.model.clock;
    });
  }

  /** Acknowledges the oldest `count` messages that the reader has in hand. */
  acknowledge(reader: Reader, count: number, isTransacted: boolean) {
    const transaction = isTransacted ? this.begin() : null;
    if (transaction?.isEnding) return;
    // A commit that fails hands its messages back, and a range would then cover them unawares.
    const isRangeClear = this.transaction?.held.some(([holder]) => holder === reader) !== true;
    const taken = reader.inHand.splice(0, isRangeClear ? count : 1);
    this.settle(reader, taken, isRangeClear ? 'oldest' : 'only', transaction, null);
  }

  acknowledgeOne(reader: Reader, isPoison: boolean) {
    const taken = reader.inHand.splice(this.world.rig.random(reader.inHand.length), 1);
    const cause = isPoison && !reader.reads(DEAD_LETTERS) ? `poison${++this.world.model.clock}` : null;
    this.settle(reader, taken, 'only', null, cause);
  }

  endTransaction(commits: boolean) {
    const { transaction } = this;
    if (transaction === null || transaction.isEnding) return;
    transaction.isEnding = true;
    const { outcome, held } = transaction;
    const command: Command = commits
      ? { kind: 'commit', transaction: outcome.name, awaited: this.world.oneIn(2) }
      : { kind: 'rollback', transaction: outcome.name };
    if (!commits) outcome.learn(false, 'it was rolled back');
    this.ask(command, (failure) => {
      this.transaction = null;
      if (commits) outcome.learn(failure === null, failure?.reason ?? 'its commit was confirmed');
      if (outcome.took) return;
      for (const [reader, taken] of held) {
        reader.inHand = [...taken, ...reader.inHand].toSorted((a, b) => a.dispatch - b.dispatch);
      }
    });
  }

  close(orderly: boolean) {
    this.abandon();
    this.ask({ kind: 'close', orderly, lastSeen: orderly ? 'none' : 'unknown' }, () => this.ended());
  }

  private settle(
    reader: Reader,
    taken: InHand[],
    first: 'oldest' | 'only',
    transaction: Transaction | null,
    cause: string | null,
  ) {
    const { model } = this.world;
    const dispatch = taken.at(-1)?.dispatch;
    if (dispatch === undefined) return;
    const name = `the acknowledgement at ${++model.clock}`;
    const outcomes: Outcome[] = [];
    transaction?.held.push([reader, taken]);
    for (const { copy } of taken) {
      if (copy === null) continue;
      // Outside a transaction a range is no unit: a crash may keep one destination's part and lose another's.
      const outcome = transaction?.outcome ?? new Outcome(name);
      outcomes.push(outcome);
      copy.acknowledgements.push(outcome);
      copy.isSettled = transaction === null;
      if (cause === null || !copy.sent.persistent) continue;
      model.expect(DEAD_LETTERS, { ...copy.sent, text: cause, expires: false, outcome });
    }
    const command: Command = {
      kind: 'acknowledge',
      consumer: reader,
      verdict: cause === null ? 'consumed' : 'poisoned',
      first,
      last: { by: 'dispatch', dispatch },
      count: taken.length,
      cause: cause !== null && taken[0]?.copy === null ? 'unfollowed' : cause,
      transaction: transaction?.outcome.name ?? null,
    };
    if (transaction || this.world.oneIn(2)) {
      if (transaction === null) this.unconfirmed.push(...outcomes);
      return this.client.tell(command);
    }
    this.ask(command, (failure) => {
      if (failure) assert.equal(failure.code, 'store-failed', failure.reason);
      else for (const outcome of outcomes) outcome.learn(true, 'it was confirmed');
    });
  }

  private begin() {
    if (this.transaction === null) {
      const outcome = new Outcome(`transaction ${++this.world.model.clock}`);
      this.transaction = { outcome, held: [], isEnding: false };
      this.client.tell({ kind: 'begin', transaction: outcome.name, mayRepeat: false });
    }
    return this.transaction;
  }

  private forget(reader: Reader) {
    reader.isLeaving = true;
    this.readers = this.readers.filter((other) => other !== reader);
  }

  private abandon() {
    this.state = 'closing';
    for (const reader of this.readers) reader.isLeaving = true;
    if (this.transaction?.isEnding === false) this.transaction.outcome.learn(false, 'its connection closed');
  }

  private ended() {
    this.state = 'closed';
    for (const reader of this.readers) reader.leftAt = ++this.world.model.clock;
  }
}
