import type { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Flushable } from '../system/context.js';
import type { Credit } from '../system/mail.js';
import type { Feed } from './feed.js';
import type { Pull, Window } from './window.js';

/** How a consumer turns the room in its window into credit with its queues. */
export interface CreditScheme {
  /** Room that has been promised to queues, and so is not there for topics. */
  readonly reserved: number;
  /** What goes with the request to consume. */
  opening(feed: Feed): Credit | null;
  /** What goes with the feed's next acknowledgements, if it has changed. */
  renewal(feed: Feed): Credit | null;
  reportedMessages(feed: Feed): void;
  /** Lends out room, and ends a pull that is due once nothing has been found for it. */
  update(isCongested: boolean): void;
}

export interface Creditor extends Actor, Flushable {
  readonly window: Window;
  /** How many bytes it may be sent ahead of what its socket has taken. */
  readonly allowance: number;
  readonly feeds: ReadonlyMap<Address, Feed>;
  foundNothingFor(pull: Pull): void;
}

/** For a consumer of one queue: the queue always knows how much it may send, and needs no round trip to begin. */
export class StandingCredit implements CreditScheme {
  readonly reserved = 0;
  private granted: Credit = { lastTag: 0, bytes: 0 };
  private isDraining = false;

  constructor(private readonly consumer: Creditor) {}

  opening(feed: Feed): Credit {
    this.granted = {
      lastTag: feed.lastTag + this.consumer.window.room,
      bytes: feed.flushedBytes + this.consumer.allowance,
    };
    return this.granted;
  }

  renewal(feed: Feed): Credit | null {
    // The queue gives up its credit when the drain ends, and would give up a renewal with it.
    if (this.isDraining) return null;
    const { lastTag, bytes } = this.granted;
    const roomChanged = feed.lastTag + this.consumer.window.room !== lastTag;
    const { allowance } = this.consumer;
    const left = bytes - feed.flushedBytes;
    return roomChanged || left <= allowance / 2 || left > 2 * allowance ? this.opening(feed) : null;
  }

  reportedMessages(): void {}

  update(): void {
    const { consumer } = this;
    const { pull } = consumer.window;
    if (this.isDraining || !pull?.isDue) return;
    const [feed] = consumer.feeds.values();
    if (feed === undefined) return consumer.foundNothingFor(pull);
    this.isDraining = true;
    consumer.ask(feed.address, { kind: 'drain', credit: { lastTag: feed.lastTag + 1, bytes: feed.bytes + 1 } }, () => {
      this.isDraining = false;
      this.granted = { lastTag: feed.lastTag, bytes: feed.bytes };
      consumer.foundNothingFor(pull);
      consumer.context.flushLater(consumer);
    });
  }
}

/** For a consumer of several destinations: only queues that report messages get credit, and return what they do not use. */
export class LentCredit implements CreditScheme {
  reserved = 0;
  private readonly reporting = new Set<Feed>();
  private readonly borrowing = new Set<Feed>();
  /** The pull that is due, with the feeds that have yet to say that they have nothing for it. */
  private poll: { readonly pull: Pull; readonly unheard: Set<Feed> } | null = null;

  constructor(private readonly consumer: Creditor) {}

  opening(): null {
    return null;
  }

  renewal(): null {
    return null;
  }

  reportedMessages(feed: Feed): void {
    this.reporting.add(feed);
  }

  update(isCongested: boolean): void {
    const { window, feeds } = this.consumer;
    const { pull } = window;
    if (!pull?.isDue) this.poll = null;
    else if (this.poll?.pull !== pull) this.poll = { pull, unheard: new Set(feeds.values()) };

    if (this.poll === null && isCongested) return;
    const candidates = this.poll?.unheard ?? this.reporting;
    let room = window.room - this.reserved;
    for (const feed of candidates) {
      if (room <= 0) break;
      if (this.borrowing.has(feed)) continue;
      const share = Math.ceil(room / candidates.size);
      this.lend(feed, share, Math.ceil(this.consumer.allowance / candidates.size));
      room -= share;
    }
    if (this.poll?.unheard.size === 0 && this.reserved === 0) this.consumer.foundNothingFor(this.poll.pull);
  }

  private lend(feed: Feed, messages: number, bytes: number): void {
    const { consumer } = this;
    this.reporting.delete(feed);
    this.poll?.unheard.delete(feed);
    this.borrowing.add(feed);
    this.reserved += messages;
    const credit = { lastTag: feed.lastTag + messages, bytes: feed.bytes + bytes };
    consumer.ask(feed.address, { kind: 'drain', credit }, (outcome) => {
      this.borrowing.delete(feed);
      this.reserved -= messages;
      if (outcome.failure === null && outcome.value) this.reporting.add(feed);
      consumer.context.flushLater(consumer);
    });
  }
}
