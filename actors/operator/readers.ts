import type { DeadLetterGroup } from '../../model/views.js';
import type { Backlog } from '../backlog/backlog.js';
import type { Entry } from '../backlog/entry.js';
import type { Actor } from '../system/actor.js';
import type { Request } from '../system/mail.js';
import type { Handles } from './handles.js';
import type { SeenMessage, Stretch } from './operator-mail.js';
import { MAX_TAKEN_BYTES, type Visitor } from './scan.js';
import { groupCauseOf, Sieve } from './sieve.js';

// The scans that change nothing.

/** Decoding a message's properties takes about as long as this many simple comparisons. */
const DECODING_COST = 2;

export class PageReader implements Visitor {
  private readonly sieve: Sieve;
  private readonly seen: SeenMessage[] = [];
  private bytes = 0;

  constructor(
    private readonly actor: Actor,
    private readonly request: Request<'readMessages'>,
    private readonly inFlight: ReadonlySet<string>,
    private readonly handles: Handles,
  ) {
    this.sieve = new Sieve(request.filter, handles);
  }

  get cost(): number {
    return this.sieve.cost;
  }

  get isSated(): boolean {
    return this.seen.length >= this.request.limit || this.bytes >= MAX_TAKEN_BYTES;
  }

  visit(entry: Entry): void {
    if (!this.sieve.passes(entry)) return;
    const { packed } = entry.message;
    this.bytes += packed.length;
    this.seen.push({
      handle: this.handles.of(entry),
      packed,
      redeliveries: entry.redeliveries,
      isInFlight: this.inFlight.has(placeOf(entry)),
    });
  }

  finish(stretch: Stretch): void {
    this.actor.answer(this.request, { ...stretch, seen: this.seen });
  }
}

/** The same for an entry and for a copy of it that has been read from disk. */
export function placeOf({ lane, position, serial }: Entry): string {
  return `${lane} ${position} ${serial}`;
}

export class MessageCounter implements Visitor {
  private readonly sieve: Sieve;
  private count: number;

  constructor(
    private readonly actor: Actor,
    private readonly request: Request<'workOn'>,
    backlog: Backlog,
    handles: Handles,
  ) {
    this.sieve = new Sieve(request.filter, handles);
    this.count = this.sieve.passesAll ? backlog.waiting : 0;
  }

  get cost(): number {
    return this.sieve.cost;
  }

  /** Without a filter there is no need to read any message. */
  get isSated(): boolean {
    return this.sieve.passesAll;
  }

  visit(entry: Entry): void {
    if (this.sieve.passes(entry)) this.count++;
  }

  finish(stretch: Stretch): void {
    const next = this.isSated ? null : stretch.next;
    this.actor.answer(this.request, { ...stretch, next, changed: this.count, skipped: 0 });
  }
}

export class LetterCounter implements Visitor {
  readonly cost = DECODING_COST;
  readonly isSated = false;
  private readonly groups = new Map<string, DeadLetterGroup>();

  constructor(
    private readonly actor: Actor,
    private readonly request: Request<'countDeadLetters'>,
  ) {}

  visit({ message, arrivedAt }: Entry): void {
    const origin = message.envelope.headers.originalDestination;
    addGroup(this.groups, { cause: groupCauseOf(message), origin, count: 1, oldestAt: arrivedAt, newestAt: arrivedAt });
  }

  finish(stretch: Stretch): void {
    this.actor.answer(this.request, { ...stretch, groups: [...this.groups.values()] });
  }
}

export function addGroup(groups: Map<string, DeadLetterGroup>, group: DeadLetterGroup): void {
  const key = `${group.cause.length} ${group.cause}${group.origin}`;
  const known = groups.get(key) ?? { ...group, count: 0 };
  groups.set(key, {
    ...group,
    count: known.count + group.count,
    oldestAt: Math.min(known.oldestAt, group.oldestAt),
    newestAt: Math.max(known.newestAt, group.newestAt),
  });
}
