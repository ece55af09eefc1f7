import type { Message } from '../../model/message.js';
import type { Clock } from './context.js';

const HIGH_WATER_MARK = 0.7;

/** A message that outstays this many later ones, or this long, is compacted. Most are consumed well before. */
const LOOSE_MESSAGES = 8192;
const LOOSE_MS = 1000;

/** Counts the messages that one shard holds, each once however many hold it, against the broker's limit. */
export class MemoryUsage {
  /** This shard's share. */
  bytes = 0;
  private readonly loose: (Message | null)[] = Array.from({ length: LOOSE_MESSAGES }, () => null);
  private nextSlot = 0;
  private compactionIsDue = false;

  constructor(
    private readonly limitBytes: number,
    private readonly bytesElsewhere: () => number,
    private readonly clock: Clock,
    /** Asks for the new figure to be shown to the other threads. */
    private readonly changed: () => void,
  ) {}

  /** Producers of messages that need memory have to wait. */
  get isFull(): boolean {
    return this.bytes + this.bytesElsewhere() >= this.limitBytes;
  }

  /** Caches have to shrink. */
  get isHigh(): boolean {
    return this.bytes + this.bytesElsewhere() >= this.limitBytes * HIGH_WATER_MARK;
  }

  hold(message: Message): void {
    if (message.holders++ > 0) return;
    this.bytes += message.size;
    this.changed();
    this.loose[this.nextSlot]?.compact();
    this.loose[this.nextSlot] = message;
    message.slot = this.nextSlot;
    this.nextSlot = (this.nextSlot + 1) % LOOSE_MESSAGES;
    if (!this.compactionIsDue) {
      this.compactionIsDue = true;
      this.clock.after(LOOSE_MS, () => this.compactAll());
    }
  }

  release(message: Message): void {
    if (--message.holders > 0) return;
    this.bytes -= message.size;
    this.changed();
    if (this.loose[message.slot] === message) this.loose[message.slot] = null;
  }

  private compactAll(): void {
    this.compactionIsDue = false;
    for (const message of this.loose) message?.compact();
    this.loose.fill(null);
  }
}
