import type { Acknowledgement, LastSeen } from '../client.js';
import { gather, type Actor, type Done } from '../system/actor.js';
import type { Question } from '../system/mail.js';
import type { DropCounts } from '../system/reports.js';
import { addTags } from '../system/tags.js';
import type { CreditScheme } from './credit.js';
import type { Feed } from './feed.js';
import { Unacknowledged, type Delivery } from './unacknowledged.js';
import type { Window } from './window.js';

const UNKNOWN_CAUSE = 'The consumer gave the message up';

/** What becomes of a consumer's deliveries: it frees their room, and tells their queues a batch at a time. */
export class Settlements {
  readonly unacknowledged = new Unacknowledged();
  /** Feeds that may be owed acknowledgements or credit. */
  private owed = new Set<Feed>();
  /** Feeds that have been sent acknowledgements that nobody has seen synced. */
  private readonly unconfirmed = new Set<Feed>();

  constructor(
    private readonly consumer: Actor,
    private readonly window: Window,
    private readonly credit: CreditScheme,
    private readonly dropped: DropCounts,
  ) {}

  apply({ verdict, cause }: Acknowledgement, deliveries: readonly Delivery[]): void {
    if (verdict === 'redelivered') {
      for (const delivery of deliveries) delivery.redeliveryNotices++;
      return;
    }
    this.forget(deliveries);
    if (verdict === 'consumed') {
      for (const { feed, tag } of deliveries) if (feed) this.consume(feed, tag, tag);
      return;
    }
    // A queue counts its own.
    for (const { feed, tally } of deliveries) {
      if (feed !== null) continue;
      this.dropped[verdict]++;
      if (tally) tally[verdict]++;
    }
    for (const [feed, tags] of tagsByFeed(deliveries)) {
      const why = verdict === 'expired' ? null : (cause ?? UNKNOWN_CAUSE);
      this.consumer.context.send(feed.address, { kind: 'reject', consumer: this.consumer.address, tags, cause: why });
      this.unconfirmed.add(feed);
    }
  }

  consume(feed: Feed, firstTag: number, lastTag: number): void {
    if (feed.consumed.length === 0) this.owed.add(feed);
    addTags(feed.consumed, firstTag, lastTag);
  }

  forget(deliveries: readonly Delivery[]): void {
    for (const delivery of deliveries) this.unacknowledged.remove(delivery);
    this.window.settle(deliveries.length);
  }

  /** `onlyFeed` is the one with standing credit, which may have changed without any acknowledgement. */
  flush(onlyFeed: Feed | undefined): void {
    if (onlyFeed) this.tell(onlyFeed);
    if (this.owed.size === 0) return;
    for (const feed of this.owed) if (feed !== onlyFeed) this.tell(feed);
    this.owed = new Set();
  }

  /** Calls `done` once all that has been flushed is synced. */
  confirm(done: Done): void {
    const feeds = [...this.unconfirmed];
    this.unconfirmed.clear();
    gather(
      feeds,
      (feed, synced) => this.consumer.request(feed.address, { kind: 'barrier' }, synced),
      (failure) => {
        if (failure) for (const feed of feeds) this.unconfirmed.add(feed);
        done(failure);
      },
    );
  }

  /** For each feed with deliveries outstanding, the request that gives them back. */
  cancellations(lastSeen: LastSeen, isDurable: boolean): Map<Feed, Question<'cancel'>> {
    const cancellations = new Map<Feed, { kind: 'cancel'; attempts: number[]; held: number[] }>();
    for (const [{ feed, tag, isHeld }, attempts] of this.unacknowledged.attempts(lastSeen, !isDurable)) {
      if (feed === null) continue;
      const cancellation = cancellations.get(feed) ?? { kind: 'cancel', attempts: [], held: [] };
      cancellations.set(feed, cancellation);
      if (attempts > 0) cancellation.attempts.push(tag, attempts);
      if (isHeld) addTags(cancellation.held, tag);
    }
    return cancellations;
  }

  private tell(feed: Feed): void {
    const tags = feed.consumed;
    const credit = this.credit.renewal(feed);
    if (tags.length === 0 && credit === null) return;
    if (tags.length > 0) this.unconfirmed.add(feed);
    feed.consumed = [];
    this.consumer.context.send(feed.address, { kind: 'settle', consumer: this.consumer.address, tags, credit });
  }
}

export function tagsByFeed(deliveries: readonly Delivery[]): Map<Feed, number[]> {
  const tags = new Map<Feed, number[]>();
  for (const { feed, tag } of deliveries) {
    if (feed === null) continue;
    const ranges = tags.get(feed) ?? [];
    tags.set(feed, ranges);
    addTags(ranges, tag);
  }
  return tags;
}
