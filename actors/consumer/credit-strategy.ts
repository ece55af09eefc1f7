import type { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Flushable } from '../system/context.js';
import type { QueueAttachment } from './queue-attachment.js';
import type { PendingPull, PrefetchWindow } from './prefetch-window.js';
import type { Credit } from '../destination/queue-mail.js';
import type { ConsumerContext } from './consumer-context.js';

/** How a consumer turns the room in its window into credit with its queues. */
export interface CreditStrategy {
  /** Room that has been promised to queues, and so is not there for topics. */
  readonly reserved: number;
  /** What goes with the request to consume. */
  initialCredit(queue: QueueAttachment): Credit | null;
  /** What goes with the feed's next acknowledgements, if it has changed. */
  renewedCredit(queue: QueueAttachment): Credit | null;
  onMessagesAvailable(queue: QueueAttachment): void;
  /** Lends out room, and ends a pull that is due once nothing has been found for it. */
  update(isCongested: boolean): void;
}

export interface CreditHolder extends Actor<ConsumerContext>, Flushable {
  readonly window: PrefetchWindow;
  /** How many bytes it may be sent ahead of what its socket has taken. */
  readonly byteAllowance: number;
  readonly queues: ReadonlyMap<Address, QueueAttachment>;
  endEmptyPull(pull: PendingPull): void;
}

/** For a consumer of one queue: the queue always knows how much it may send, and needs no round trip to begin. */
export class SingleQueueCredit implements CreditStrategy {
  readonly reserved = 0;
  private granted: Credit = { lastTag: 0, bytes: 0 };
  private isDraining = false;

  constructor(private readonly consumer: CreditHolder) {}

  initialCredit(queue: QueueAttachment): Credit {
    this.granted = {
      lastTag: queue.lastTag + this.consumer.window.room,
      bytes: queue.flushedBytes + this.consumer.byteAllowance,
    };
    return this.granted;
  }

  renewedCredit(queue: QueueAttachment): Credit | null {
    // The queue gives up its credit when the drain ends, and would give up a renewal with it.
    if (this.isDraining) return null;
    const { lastTag, bytes } = this.granted;
    const roomChanged = queue.lastTag + this.consumer.window.room !== lastTag;
    const { byteAllowance } = this.consumer;
    const left = bytes - queue.flushedBytes;
    return roomChanged || left <= byteAllowance / 2 || left > 2 * byteAllowance ? this.initialCredit(queue) : null;
  }

  onMessagesAvailable(): void {}

  update(): void {
    const { consumer } = this;
    const { pull } = consumer.window;
    if (this.isDraining || !pull?.isDue) return;
    const [queue] = consumer.queues.values();
    if (queue === undefined) return consumer.endEmptyPull(pull);
    this.isDraining = true;
    consumer.ask(
      queue.address,
      { kind: 'drain', credit: { lastTag: queue.lastTag + 1, bytes: queue.bytes + 1 } },
      () => {
        this.isDraining = false;
        this.granted = { lastTag: queue.lastTag, bytes: queue.bytes };
        consumer.endEmptyPull(pull);
        consumer.context.flushLater(consumer);
      },
    );
  }
}

/** For a consumer of several destinations: only queues that report messages get credit, and return what they do not use. */
export class MultiQueueCredit implements CreditStrategy {
  reserved = 0;
  private readonly withMessages = new Set<QueueAttachment>();
  private readonly draining = new Set<QueueAttachment>();
  /** The pull that is due, with the feeds that have yet to say that they have nothing for it. */
  private poll: { readonly pull: PendingPull; readonly unpolled: Set<QueueAttachment> } | null = null;

  constructor(private readonly consumer: CreditHolder) {}

  initialCredit(): null {
    return null;
  }

  renewedCredit(): null {
    return null;
  }

  onMessagesAvailable(queue: QueueAttachment): void {
    this.withMessages.add(queue);
  }

  update(isCongested: boolean): void {
    const { window, queues } = this.consumer;
    const { pull } = window;
    if (!pull?.isDue) this.poll = null;
    else if (this.poll?.pull !== pull) this.poll = { pull, unpolled: new Set(queues.values()) };

    if (this.poll === null && isCongested) return;
    const candidates = this.poll?.unpolled ?? this.withMessages;
    let room = window.room - this.reserved;
    for (const queue of candidates) {
      if (room <= 0) break;
      if (this.draining.has(queue)) continue;
      const share = Math.ceil(room / candidates.size);
      this.grant(queue, share, Math.ceil(this.consumer.byteAllowance / candidates.size));
      room -= share;
    }
    if (this.poll?.unpolled.size === 0 && this.reserved === 0) this.consumer.endEmptyPull(this.poll.pull);
  }

  private grant(queue: QueueAttachment, messages: number, bytes: number): void {
    const { consumer } = this;
    this.withMessages.delete(queue);
    this.poll?.unpolled.delete(queue);
    this.draining.add(queue);
    this.reserved += messages;
    const credit = { lastTag: queue.lastTag + messages, bytes: queue.bytes + bytes };
    consumer.ask(queue.address, { kind: 'drain', credit }, (outcome) => {
      this.draining.delete(queue);
      this.reserved -= messages;
      if (outcome.failure === null && outcome.value) this.withMessages.add(queue);
      consumer.context.flushLater(consumer);
    });
  }
}
