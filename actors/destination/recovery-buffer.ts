import type { Message } from '../../model/message/message.js';
import type { RecoveryPolicy } from '../../model/settings/settings.js';
import type { Timer } from '../../model/support/clock.js';
import { SequenceList } from '../../model/support/sequence-list.js';
import type { UsageContext } from '../system/usage-context.js';

const MIN_TRIM_INTERVAL_MS = 1000;

interface BufferedMessage {
  readonly serial: number;
  readonly message: Message;
  readonly arrivedAt: number;
}

/** A topic's latest messages, for retroactive subscribers. */
export class RecoveryBuffer {
  private readonly messages = new SequenceList<BufferedMessage>();
  private bytes = 0;
  private lastSerial = 0;
  private timer: Timer | null = null;

  constructor(
    private readonly policy: Exclude<RecoveryPolicy, { kind: 'none' }>,
    private readonly context: UsageContext,
  ) {}

  add(messages: readonly Message[]): void {
    const arrivedAt = this.context.now();
    for (const message of messages) {
      this.context.memory.hold(message, this.context.memory.general);
      this.bytes += message.size;
      this.messages.push(++this.lastSerial, { serial: this.lastSerial, message, arrivedAt });
    }
    this.trim();
  }

  replay(): Message[] {
    this.trim();
    const now = this.context.now();
    return this.messages.values().flatMap(({ message }) => (message.hasExpired(now) ? [] : message));
  }

  discard(): void {
    for (const buffered of this.messages.values()) this.evict(buffered);
  }

  private trim(): void {
    const { policy, context } = this;
    const now = context.now();
    for (let oldest = this.messages.first; oldest && this.exceedsPolicy(oldest, now); oldest = this.messages.first) {
      this.evict(oldest);
    }
    if (policy.kind !== 'timed' || this.messages.size === 0) return;
    // The timer frees the memory of a topic that receives no more messages.
    this.timer ??= context.after(Math.max(policy.recoverDuration, MIN_TRIM_INTERVAL_MS), () => {
      this.timer = null;
      this.trim();
    });
  }

  private exceedsPolicy(oldest: BufferedMessage, now: number): boolean {
    const { policy } = this;
    switch (policy.kind) {
      case 'lastImage':
        return this.messages.size > 1;
      case 'fixedCount':
        return this.messages.size > policy.maximumSize;
      case 'fixedSize':
        return this.bytes > policy.maximumSize;
      case 'timed':
        return now - oldest.arrivedAt > policy.recoverDuration;
    }
  }

  private evict({ serial, message }: BufferedMessage): void {
    this.messages.remove(serial);
    this.bytes -= message.size;
    this.context.memory.release(message);
  }
}
