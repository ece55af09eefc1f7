import type { Acknowledgement, LastDelivered } from '../client.js';
import type { Actor } from '../system/actor.js';
import type { RequestBody } from '../system/mail.js';
import type { DropCounts } from '../system/reports.js';
import { addTags } from '../system/tags.js';
import type { CreditStrategy } from './credit-strategy.js';
import type { QueueAttachment } from './queue-attachment.js';
import { UnacknowledgedDeliveries, type Delivery } from './unacknowledged-deliveries.js';
import type { PrefetchWindow } from './prefetch-window.js';
import { gather, type Done } from '../system/done.js';

const UNKNOWN_CAUSE = 'The consumer gave the message up';

/** What becomes of a consumer's deliveries: it frees their room, and tells their queues a batch at a time. */
export class AckBatcher {
  readonly unacknowledged = new UnacknowledgedDeliveries();
  /** Feeds that may be owed acknowledgements or credit. */
  private owed = new Set<QueueAttachment>();
  /** Feeds that have been sent acknowledgements that nobody has seen synced. */
  private readonly unconfirmed = new Set<QueueAttachment>();

  constructor(
    private readonly consumer: Actor,
    private readonly window: PrefetchWindow,
    private readonly credit: CreditStrategy,
    private readonly dropped: DropCounts,
  ) {}

  apply({ verdict, cause }: Acknowledgement, deliveries: readonly Delivery[]): void {
    if (verdict === 'redelivered') {
      for (const delivery of deliveries) delivery.redeliveryNotices++;
      return;
    }
    this.removeDeliveries(deliveries);
    if (verdict === 'consumed') {
      for (const { queue: feed, tag } of deliveries) if (feed) this.consume(feed, tag, tag);
      return;
    }
    // A queue counts its own.
    for (const { queue: feed, counters: tally } of deliveries) {
      if (feed !== null) continue;
      this.dropped[verdict]++;
      if (tally) tally[verdict]++;
    }
    for (const [feed, tags] of tagsByQueue(deliveries)) {
      const why = verdict === 'expired' ? null : (cause ?? UNKNOWN_CAUSE);
      this.consumer.context.send(feed.address, { kind: 'reject', consumer: this.consumer.address, tags, cause: why });
      this.unconfirmed.add(feed);
    }
  }

  consume(feed: QueueAttachment, firstTag: number, lastTag: number): void {
    if (feed.consumed.length === 0) this.owed.add(feed);
    addTags(feed.consumed, firstTag, lastTag);
  }

  removeDeliveries(deliveries: readonly Delivery[]): void {
    for (const delivery of deliveries) this.unacknowledged.remove(delivery);
    this.window.settle(deliveries.length);
  }

  /** `onlyFeed` is the one with standing credit, which may have changed without any acknowledgement. */
  flush(onlyFeed: QueueAttachment | undefined): void {
    if (onlyFeed) this.tell(onlyFeed);
    if (this.owed.size === 0) return;
    for (const feed of this.owed) if (feed !== onlyFeed) this.tell(feed);
    this.owed = new Set();
  }

  /** Calls `done` once all that has been flushed is synced. */
  awaitSync(done: Done): void {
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
  cancellations(lastSeen: LastDelivered, isDurable: boolean): Map<QueueAttachment, RequestBody<'cancel'>> {
    const cancellations = new Map<QueueAttachment, { kind: 'cancel'; attempts: number[]; held: number[] }>();
    for (const [{ queue: feed, tag, isHeld }, attempts] of this.unacknowledged.attempts(lastSeen, !isDurable)) {
      if (feed === null) continue;
      const cancellation = cancellations.get(feed) ?? { kind: 'cancel', attempts: [], held: [] };
      cancellations.set(feed, cancellation);
      if (attempts > 0) cancellation.attempts.push(tag, attempts);
      if (isHeld) addTags(cancellation.held, tag);
    }
    return cancellations;
  }

  private tell(feed: QueueAttachment): void {
    const tags = feed.consumed;
    const credit = this.credit.renewedCredit(feed);
    if (tags.length === 0 && credit === null) return;
    if (tags.length > 0) this.unconfirmed.add(feed);
    feed.consumed = [];
    this.consumer.context.send(feed.address, { kind: 'settle', consumer: this.consumer.address, tags, credit });
  }
}

export function tagsByQueue(deliveries: readonly Delivery[]): Map<QueueAttachment, number[]> {
  const tags = new Map<QueueAttachment, number[]>();
  for (const { queue: feed, tag } of deliveries) {
    if (feed === null) continue;
    const ranges = tags.get(feed) ?? [];
    tags.set(feed, ranges);
    addTags(ranges, tag);
  }
  return tags;
}
