import type { Message } from '../../model/message.js';
import type { Policy } from '../../model/settings.js';
import { DeadLetterOutbox } from '../destination/dead-letter-post.js';
import { EXPIRED, type Death } from '../destination/dead-letter.js';
import type { Actor } from '../system/actor.js';
import type { DropCounts } from '../system/reports.js';
import { pendingLimitFor, victimsOf } from './eviction.js';
import { PendingMessages } from './pending-messages.js';
import type { Window } from './window.js';

const EVICTED: Death = { reason: 'evicted', cause: 'Evicted because its subscriber was too slow' };
/** Looking for expired messages costs a pass over all that wait, so a long backlog is searched this seldom. */
const EXPIRY_INTERVAL_MS = 1000;

/** What a non-durable subscriber has no room for yet, kept within its policy's limit. */
export class TopicBacklog {
  /** How often the subscriber has turned slow, and whether it still is. */
  slowSpells = 0;
  isSlow = false;
  private readonly pending: PendingMessages;
  private readonly deadLetters: DeadLetterOutbox;
  private searchedAt = -Infinity;

  constructor(
    consumer: Actor,
    private readonly window: Window,
    private readonly policy: Policy,
    private readonly ownLimit: number,
    private readonly dropped: DropCounts,
  ) {
    this.pending = new PendingMessages(consumer.context.memory);
    this.deadLetters = new DeadLetterOutbox(consumer);
  }

  get size(): number {
    return this.pending.size;
  }

  /** Those that wait only for the socket have their room in the window, and do not count. */
  get beyondWindow(): number {
    return Math.max(0, this.pending.size - Math.max(0, this.window.room));
  }

  add(message: Message, now: number): void {
    const { pending, policy, window } = this;
    if (!this.isSlow && window.prefetch > 1 && this.beyondWindow > window.prefetch) {
      this.isSlow = true;
      this.slowSpells++;
    }
    const limit = pendingLimitFor(policy.pendingMessageLimitStrategy, window.prefetch, this.ownLimit);
    if (limit === 0 && pending.size >= window.room) {
      this.dropped.evicted++;
      return;
    }
    pending.add(message);

    const watermark = policy.messageEvictionStrategy.evictExpiredMessagesHighWatermark;
    const isShortOrDue = pending.size <= watermark + 1 || now - this.searchedAt >= EXPIRY_INTERVAL_MS;
    if (this.beyondWindow > Math.min(limit, watermark) && isShortOrDue) {
      this.searchedAt = now;
      for (const expired of pending.takeExpired(now)) this.expire(expired);
    }
    while (this.beyondWindow > limit) {
      for (const victim of victimsOf(pending, policy.messageEvictionStrategy)) {
        pending.remove(victim);
        this.drop(victim.message, EVICTED);
      }
    }
  }

  take(): Message | undefined {
    const next = this.policy.prioritizedMessages ? this.pending.mostUrgent() : this.pending.oldest();
    if (next) this.pending.remove(next);
    if (this.pending.size === 0) this.isSlow = false;
    return next?.message;
  }

  expire(message: Message): void {
    this.drop(message, EXPIRED);
  }

  discard(): void {
    for (const pending of this.pending.all()) this.pending.remove(pending);
  }

  private drop(message: Message, death: Death): void {
    this.dropped[death.reason]++;
    this.deadLetters.offer(message, death);
  }
}
