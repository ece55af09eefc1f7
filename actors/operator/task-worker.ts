import { isTemporary, type Destination } from '../../model/destination.js';
import { RefusedError } from '../../model/errors.js';
import { Message } from '../../model/message.js';
import type { StoreId } from '../../model/store-operations.js';
import type { Entry } from '../backlog/entry.js';
import { causeOf, revivalOf, subscriptionOf } from '../destination/dead-letter.js';
import type { Copy } from '../routing/forwarding.js';
import type { Request } from '../system/mail.js';
import type { Inspected } from './inspector.js';
import type { Stretch } from './operator-mail.js';
import { MAX_TAKEN_BYTES, type Visitor } from './scan.js';
import { Sieve } from './sieve.js';

/** A move may be what relieves a full broker, so it passes the memory limit, but by no more than this. */
const MAX_MEMORY_OVERSHOOT = 1.25;

/** One stretch of a purge, a move or a retry. */
export class TaskWorker implements Visitor {
  private readonly sieve: Sieve;
  /** By `holdingKey`. Null where two subscriptions' names read the same. */
  private readonly holdings = new Map<string, StoreId | null>();
  private leaving: Entry[] = [];
  private copies: Copy[] = [];
  private changed = 0;
  private skipped = 0;
  private bytes = 0;

  /** Throws a RefusedError if it cannot begin. */
  constructor(
    private readonly source: Inspected,
    private readonly request: Request<'workOn'>,
  ) {
    const { task, filter } = request;
    const { memory, limits } = source.actor.context;
    this.sieve = new Sieve(filter);
    if (task.action !== 'purge' && memory.total > limits.memory * MAX_MEMORY_OVERSHOOT) {
      throw new RefusedError('limit-reached', "There is no room for more messages: the broker's memory is full");
    }
    for (const { id, destination, subscription } of task.action === 'retry' ? task.holdings : []) {
      const key = holdingKey(destination, subscription);
      this.holdings.set(key, this.holdings.has(key) ? null : id);
    }
  }

  get cost(): number {
    return this.sieve.cost;
  }

  get isSated(): boolean {
    return this.changed >= this.request.limit || this.bytes >= MAX_TAKEN_BYTES;
  }

  /** Only such a purge deletes damaged messages, since nothing is known of them that a filter could go by. */
  private get purgesAll(): boolean {
    const { task, filter, limit } = this.request;
    return task.action === 'purge' && limit === Infinity && Object.values(filter).every((value) => value === undefined);
  }

  visit(entry: Entry): void {
    if (!this.sieve.passes(entry)) return;
    const { task } = this.request;
    const { message } = entry;
    if (task.action === 'purge') return this.purge(entry);
    if (message.hasExpired(this.source.actor.context.now())) {
      this.source.backlog.take(entry);
      return this.source.expire(entry);
    }
    const copies = task.action === 'move' ? this.movedCopies(message, task.to) : this.retriedCopies(message);
    if (copies.length === 0) this.skipped++;
    else this.move(entry, copies);
  }

  pause(): void {
    if (this.leaving.length === 0) return;
    this.source.ledger.handOver(this.leaving, this.copies);
    this.leaving = [];
    this.copies = [];
  }

  finish(stretch: Stretch): void {
    const { actor, backlog, ledger } = this.source;
    if (stretch.next === null && this.purgesAll)
      for (const entry of backlog.damaged?.takeAll() ?? []) ledger.remove(entry);
    ledger.barrier((failure) => {
      if (failure) actor.conclude(this.request, failure);
      else actor.answer(this.request, { ...stretch, changed: this.changed, skipped: this.skipped });
    });
  }

  private purge(entry: Entry): void {
    this.source.backlog.take(entry);
    this.source.ledger.remove(entry);
    this.source.purged();
    this.changed++;
  }

  private move(entry: Entry, copies: readonly Copy[]): void {
    this.source.backlog.take(entry);
    this.source.moved();
    this.leaving.push(entry);
    for (const copy of copies) {
      this.copies.push(copy);
      this.bytes += copy.message.size;
    }
    this.changed++;
  }

  private movedCopies({ envelope }: Message, destination: Destination): Copy[] {
    const { context } = this.source.actor;
    if (isTemporary(destination) && !context.routes.has(destination)) return [];
    return context.forwarding.copiesOf(Message.of({ ...envelope, destination, brokerInTime: context.now() }));
  }

  /** The other destinations that the message was forwarded to have had it, and so have a topic's other subscriptions. */
  private retriedCopies(letter: Message): Copy[] {
    const { context } = this.source.actor;
    const origin = letter.envelope.headers.originalDestination;
    if (origin === null || causeOf(letter) === null) return [];
    if (isTemporary(origin) && !context.routes.has(origin)) return [];
    const subscription = subscriptionOf(letter);
    const reach = subscription === null ? 'all' : this.holdings.get(holdingKey(origin, subscription));
    return reach ? [{ message: revivalOf(letter, origin, context.now()), reach }] : [];
  }
}

function holdingKey(topic: Destination, subscription: string | null): string {
  return JSON.stringify([topic, subscription]);
}
