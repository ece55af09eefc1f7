import { MAX_GROUP_CHARACTERS, MAX_GROUPS_PER_QUEUE } from '../../model/limits.js';
import type { Entry } from '../backlog/entry.js';
import type { Subscriber } from './subscriber.js';

/** For each track, the first and last key of a group's messages that others passed over and that may still wait. */
export type SkippedRanges = Map<number, { first: number; last: number }>;

interface Group {
  readonly owner: Subscriber;
  passed: SkippedRanges | null;
}

/** A message with this `JMSXGroupSeq` starts its group afresh. One below 0 ends it. */
const FIRST_IN_GROUP = 1;
/** At either limit, the oldest groups are forgotten until this share of it is left. */
const KEPT_SHARE = 0.9;

export interface GroupEvents {
  /** What others passed over for the group's sake is now theirs to take. */
  freed(passed: SkippedRanges): void;
  ownerChanged(subscriber: Subscriber): void;
  overflowed(): void;
}

/** Keeps each `JMSXGroupID` with one consumer. */
export class MessageGroups {
  private readonly groups = new Map<string, Group>();
  private characters = 0;

  constructor(private readonly events: GroupEvents) {}

  ownerOf(id: string): Subscriber | null {
    return this.groups.get(id)?.owner ?? null;
  }

  /** If the answer is no, the subscriber is taken to pass the message over. */
  allows(subscriber: Subscriber, id: string, entry: Entry): boolean {
    const group = this.groups.get(id);
    if (group === undefined || group.owner === subscriber) return true;
    // A fresh start must not overtake what waits of the group's last run.
    if (sequenceOf(entry) === FIRST_IN_GROUP && group.passed === null) return true;
    widen((group.passed ??= new Map()), entry.track, entry.key, entry.key);
    return false;
  }

  /** Notes that the subscriber gets this message, and says whether that starts the group for it. */
  assign(subscriber: Subscriber, id: string, entry: Entry): boolean {
    const sequence = sequenceOf(entry);
    const group = this.groups.get(id);
    const continues = group?.owner === subscriber;
    if (continues) noteTaken(group, entry);
    if (sequence < 0 || !continues) this.free(id);
    if (sequence >= 0 && !continues) this.add(id, subscriber);
    return !continues || sequence === FIRST_IN_GROUP;
  }

  freeAllOf(subscriber: Subscriber): void {
    this.freeAll(subscriber.groups);
  }

  private get fullness(): number {
    return Math.max(this.groups.size / MAX_GROUPS_PER_QUEUE, this.characters / MAX_GROUP_CHARACTERS);
  }

  private add(id: string, owner: Subscriber): void {
    if (this.fullness >= 1) this.forgetOldest();
    this.characters += id.length;
    this.groups.set(id, { owner, passed: null });
    owner.groups.add(id);
  }

  private free(id: string): void {
    if (this.groups.has(id)) this.freeAll([id]);
  }

  /** Each event costs a pass over the consumers, so there is one for all the groups. */
  private freeAll(ids: Iterable<string>): void {
    const owners = new Set<Subscriber>();
    const passed: SkippedRanges = new Map();
    for (const id of ids) {
      const group = this.groups.get(id);
      if (group === undefined) continue;
      this.groups.delete(id);
      this.characters -= id.length;
      group.owner.groups.delete(id);
      owners.add(group.owner);
      for (const [track, { first, last }] of group.passed ?? []) widen(passed, track, first, last);
    }
    for (const owner of owners) this.events.ownerChanged(owner);
    if (passed.size > 0) this.events.freed(passed);
  }

  private forgetOldest(): void {
    this.freeAll(this.oldestWhileFull());
    this.events.overflowed();
  }

  private *oldestWhileFull(): Iterable<string> {
    for (const id of this.groups.keys()) {
      if (this.fullness <= KEPT_SHARE) return;
      yield id;
    }
  }
}

function widen(ranges: SkippedRanges, track: number, first: number, last: number): void {
  const range = ranges.get(track) ?? { first, last };
  range.first = Math.min(range.first, first);
  range.last = Math.max(range.last, last);
  ranges.set(track, range);
}

function sequenceOf(entry: Entry): number {
  return entry.message.envelope.headers.groupSequence;
}

/** An owner without a selector takes its group's messages in order, so nothing before this one still waits. */
function noteTaken(group: Group, entry: Entry): void {
  const range = group.passed?.get(entry.track);
  if (group.passed === null || range === undefined || group.owner.selector !== null) return;
  range.first = Math.max(range.first, entry.key + 1);
  if (range.first > range.last) group.passed.delete(entry.track);
  if (group.passed.size === 0) group.passed = null;
}
