import type { Destination } from '../../model/destination.js';
import { quote, type Failure } from '../../model/errors.js';
import type { Message } from '../../model/message.js';
import { SequenceList } from '../../model/sequence-list.js';
import type { Policy } from '../../model/settings.js';
import type { StoreId } from '../../model/store-operations.js';
import type { Backlog } from '../backlog/backlog.js';
import type { Entry } from '../backlog/entry.js';
import type { Expiry } from '../backlog/expiry-sweep.js';
import type { StoredTopic } from '../backlog/pager.js';
import { deadLetterOf, EXPIRED, requeuedLetterOf, type Death } from '../destination/dead-letter.js';
import { AUDITED, fateOf, recordDeath, type Fate } from '../destination/fate.js';
import type { Ledger } from '../destination/ledger.js';
import type { Done } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Context, Flushable, Timer } from '../system/context.js';
import type { DropCounts } from '../system/reports.js';
import type { StoredAt } from './audit.js';

/** The store tells nobody when it has room again, so a backlog that waits for that looks this often. */
const RECHECK_MS = 1000;
/** Nothing more is dispatched while this many rejected messages wait for their dead letters. */
const MAX_REJECTED = 4096;

/** A queue, or a durable subscription's share of a topic. */
export interface DeadLetterSource extends Flushable {
  readonly context: Context;
  readonly destination: Destination;
  readonly id: StoreId;
  /** Both are null for a queue. */
  readonly topic: StoredTopic | null;
  readonly subscription: string | null;
  readonly policy: Policy;
  readonly dropped: DropCounts;
  readonly backlog: Backlog;
  readonly ledger: Ledger;
  /** Expired messages that were skipped now have room for their dead letters. */
  sweepAgain(): void;
  /** The consumer has given up a dead letter, which is going back into its queue. */
  requeued(consumer: Address): void;
}

interface Rejected {
  readonly serial: number;
  readonly entry: Entry;
  readonly death: Death;
  readonly consumer: Address;
  wasReloaded: boolean;
}

/** Makes the dead letters of one backlog, as fast as the shard's credit and the room in the store allow. */
export class DeadLetterWriter {
  private readonly rejected = new SequenceList<Rejected>();
  private readonly barriers: { readonly serial: number; readonly done: Done }[] = [];
  private lastSerial = 0;
  private isReloading = false;
  private hasSkipped = false;
  private recheck: Timer | null = null;

  constructor(private readonly source: DeadLetterSource) {}

  /** How many messages consumers have given up that are still here. */
  get size(): number {
    return this.rejected.size;
  }

  get isBehind(): boolean {
    return this.rejected.size >= MAX_REJECTED;
  }

  get lacksRoom(): boolean {
    return this.recheck !== null && !this.source.context.deadLetters.room.isAvailable;
  }

  get isIdle(): boolean {
    return this.rejected.size === 0 && this.recheck === null;
  }

  /** For a message that waits in the backlog. */
  expire(entry: Entry): Expiry {
    const fate = this.fateOf(entry, entry.message, EXPIRED);
    if (fate?.kind === 'letter' && !this.hasRoom) {
      this.hasSkipped = true;
      this.recheckLater();
      return 'skip';
    }
    if (fate === null || !this.hasCreditFor(entry, fate)) return this.wait();
    this.source.backlog.take(entry);
    this.carryOut(entry, entry.message, EXPIRED, fate);
    return 'expired';
  }

  /** For a message that a consumer has given up. The next `step` sees to it. */
  reject(entry: Entry, death: Death, consumer: Address): void {
    const serial = ++this.lastSerial;
    this.rejected.push(serial, { serial, entry, death, consumer, wasReloaded: false });
  }

  step(): void {
    const failure = this.handleRejected();
    const oldest = this.rejected.first?.serial ?? Infinity;
    for (let barrier = this.barriers[0]; barrier; barrier = this.barriers[0]) {
      if (barrier.serial >= oldest && failure === null) return;
      this.barriers.shift();
      barrier.done(barrier.serial < oldest ? null : failure);
    }
  }

  /** Calls `done` when all that has been rejected so far is with the ledger, or with a failure if there is no room for it. */
  barrier(done: Done): void {
    this.barriers.push({ serial: this.lastSerial, done });
    this.step();
  }

  /** For a backlog that is being deleted. */
  discard(): void {
    this.recheck?.cancel();
    for (const { entry } of this.rejected.takeAll()) this.source.backlog.release(entry);
    this.step();
  }

  private get hasRoom(): boolean {
    return this.source.ledger.failure === null && this.source.context.deadLetters.room.isAvailable;
  }

  /** Returns the reason if it cannot go on until there is room. */
  private handleRejected(): Failure | null {
    const { source } = this;
    for (let next = this.rejected.first; next && !this.isReloading; next = this.rejected.first) {
      const { entry, death } = next;
      const { loaded } = entry;
      if (loaded === null && !next.wasReloaded) return this.reload(next);
      const fate = loaded && this.fateOf(entry, loaded, death);
      if (loaded !== null) {
        const refusal = fate && this.refusalOf(entry, fate);
        if (refusal) return refusal;
        if (fate === null || !this.hasCreditFor(entry, fate)) {
          this.wait();
          return null;
        }
        this.carryOut(entry, loaded, death, fate);
        if (fate.kind === 'requeued') source.requeued(next.consumer);
      } else {
        // The disk no longer has it.
        source.dropped[death.reason]++;
        source.ledger.remove(entry);
      }
      this.rejected.remove(next.serial);
    }
    return null;
  }

  private reload(rejected: Rejected): null {
    const { backlog, context } = this.source;
    if (!context.deadLetters.credit.isAvailable) {
      this.wait();
      return null;
    }
    this.isReloading = rejected.wasReloaded = true;
    backlog.reload(rejected.entry, (isDamaged) => {
      this.isReloading = false;
      if (!isDamaged) return;
      this.rejected.remove(rejected.serial);
      backlog.setAsideDamaged(rejected.entry);
    });
    return null;
  }

  /** A letter that takes the place of a queue's stored message needs no room, so a full store can be drained. */
  private refusalOf(entry: Entry, fate: Fate): Failure | null {
    const { ledger, topic, destination, context } = this.source;
    if (!writes(fate)) return null;
    const addsCopy = fate.kind !== 'requeued' && (topic !== null || !entry.isStored);
    if (addsCopy ? this.hasRoom : ledger.failure === null) return null;
    this.recheckLater();
    const limit = `${context.deadLetters.room.usage}Usage`;
    const reason = `There is no room for the dead letters of ${quote(destination)}: the broker's ${limit} limit is reached`;
    return ledger.failure ?? { code: 'limit-reached', reason };
  }

  /** Null while another subscription's letter for the message is on its way: the stored copy must outlast that. */
  private fateOf(entry: Entry, message: Message, death: Death): Fate | null {
    const { context, policy, id, subscription } = this.source;
    const place = { backlog: id, subscription, redeliveries: entry.redeliveries };
    const fate = fateOf(context, message, death, policy.deadLetterStrategy, place);
    if (fate.kind !== 'letter' || !fate.isAudited) return fate;
    const letter = context.deadLetters.audit.letterOf(message, this.placeInStore(entry));
    if (letter === 'none') return fate;
    return letter === 'pending' && entry.isStored ? null : AUDITED;
  }

  private hasCreditFor(entry: Entry, fate: Fate): boolean {
    return this.source.context.deadLetters.credit.isAvailable || (!entry.isStored && !writes(fate));
  }

  private carryOut(entry: Entry, message: Message, death: Death, fate: Fate): void {
    const { context, ledger, dropped, topic, subscription, id } = this.source;
    dropped[death.reason]++;
    recordDeath(context, message, death, fate);
    if (fate.kind === 'retried') return ledger.replaceWithLetter(entry, fate.job, null);
    if (fate.kind === 'requeued') {
      return ledger.requeue(entry, { message: requeuedLetterOf(message, context.now()), reach: topic ? id : 'all' });
    }
    if (fate.kind !== 'letter') return ledger.removeOnCredit(entry);
    // A letter that stands for several subscriptions names none of them.
    const owner = fate.isAudited && topic !== null && topic.size > 1 ? null : subscription;
    const pending = fate.isAudited ? context.deadLetters.audit.begin(message, this.placeInStore(entry)) : null;
    ledger.replaceWithLetter(entry, deadLetterOf(message, death, fate, owner, context.now()), pending);
  }

  private placeInStore({ isStored, lane, position }: Entry): StoredAt | null {
    const { topic } = this.source;
    return isStored && topic !== null ? { topic: topic.id, lane, position } : null;
  }

  private wait(): 'wait' {
    this.source.context.deadLetters.credit.wait(this.source);
    return 'wait';
  }

  private recheckLater(): void {
    const { source } = this;
    this.recheck ??= source.context.after(RECHECK_MS, () => {
      this.recheck = null;
      if (this.hasSkipped && !this.hasRoom) {
        this.recheckLater();
      } else if (this.hasSkipped) {
        this.hasSkipped = false;
        source.sweepAgain();
      }
      if (this.rejected.size > 0) source.context.flushLater(source);
    });
  }
}

function writes({ kind }: Fate): boolean {
  return kind === 'letter' || kind === 'retried' || kind === 'requeued';
}
