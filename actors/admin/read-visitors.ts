import type { DeadLetterGroup } from '../../model/admin/views.js';
import type { Backlog } from '../backlog/backlog.js';
import type { Entry } from '../backlog/entry.js';
import type { Actor } from '../system/actor.js';
import type { Request } from '../system/mail.js';
import type { BrowsedMessage, ScanResult } from './admin-mail.js';
import { groupCauseOf, CompiledFilter } from './compiled-filter.js';
import type { MessageHandles } from './message-handles.js';
import { MAX_TAKEN_BYTES, type ScanVisitor } from './scan.js';

// The scan visitors that only read messages.

/** Decoding a message's properties takes about as long as this many simple comparisons. */
const DECODING_COST = 2;

export class PageReader implements ScanVisitor {
  private readonly filter: CompiledFilter;
  private readonly seen: BrowsedMessage[] = [];
  private bytes = 0;

  constructor(
    private readonly actor: Actor,
    private readonly request: Request<'readMessages'>,
    private readonly inFlight: ReadonlySet<string>,
    private readonly handles: MessageHandles,
  ) {
    this.filter = new CompiledFilter(request.filter, handles);
  }

  get cost(): number {
    return this.filter.cost;
  }

  get isFull(): boolean {
    return this.seen.length >= this.request.limit || this.bytes >= MAX_TAKEN_BYTES;
  }

  visit(entry: Entry): void {
    if (!this.filter.matches(entry)) return;
    const { packed } = entry.message;
    this.bytes += packed.length;
    this.seen.push({
      handle: this.handles.of(entry),
      packed,
      redeliveries: entry.redeliveries,
      isInFlight: this.inFlight.has(entryKeyOf(entry)),
    });
  }

  finish(result: ScanResult): void {
    this.actor.answer(this.request, { ...result, seen: this.seen });
  }
}

/** A key that is equal for an entry and for a copy of the entry that was read from disk. */
export function entryKeyOf({ lane, position, serial }: Entry): string {
  return `${lane} ${position} ${serial}`;
}

export class MessageCounter implements ScanVisitor {
  private readonly filter: CompiledFilter;
  private count: number;

  constructor(
    private readonly actor: Actor,
    private readonly request: Request<'bulkAction'>,
    backlog: Backlog,
    handles: MessageHandles,
  ) {
    this.filter = new CompiledFilter(request.filter, handles);
    this.count = this.filter.matchesAll ? backlog.waiting : 0;
  }

  get cost(): number {
    return this.filter.cost;
  }

  /** Without a filter there is no need to read any message. */
  get isFull(): boolean {
    return this.filter.matchesAll;
  }

  visit(entry: Entry): void {
    if (this.filter.matches(entry)) this.count++;
  }

  finish(result: ScanResult): void {
    const next = this.isFull ? null : result.next;
    this.actor.answer(this.request, { ...result, next, changed: this.count, skipped: 0 });
  }
}

export class DeadLetterCounter implements ScanVisitor {
  readonly cost = DECODING_COST;
  readonly isFull = false;
  private readonly groups = new Map<string, DeadLetterGroup>();

  constructor(
    private readonly actor: Actor,
    private readonly request: Request<'countDeadLetters'>,
  ) {}

  visit({ message, arrivedAt }: Entry): void {
    const origin = message.envelope.headers.originalDestination;
    mergeDeadLetterGroup(this.groups, {
      cause: groupCauseOf(message),
      origin,
      count: 1,
      oldestAt: arrivedAt,
      newestAt: arrivedAt,
    });
  }

  finish(result: ScanResult): void {
    this.actor.answer(this.request, { ...result, groups: [...this.groups.values()] });
  }
}

export function mergeDeadLetterGroup(groups: Map<string, DeadLetterGroup>, group: DeadLetterGroup): void {
  const key = `${group.cause.length} ${group.cause}${group.origin}`;
  const known = groups.get(key) ?? { ...group, count: 0 };
  groups.set(key, {
    ...group,
    count: known.count + group.count,
    oldestAt: Math.min(known.oldestAt, group.oldestAt),
    newestAt: Math.max(known.newestAt, group.newestAt),
  });
}
