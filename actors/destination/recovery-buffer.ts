import type { Message } from '../../model/message/message.js';
import { SequenceList } from '../../model/support/sequence-list.js';
import type { RecoveryPolicy } from '../../model/settings/settings.js';
import type { Timer } from '../../model/support/clock.js';
import type { UsageContext } from '../system/usage-context.js';

const MIN_TRIM_INTERVAL_MS = 1000;

interface Remembered {
  readonly serial: number;
  readonly message: Message;
  readonly arrivedAt: number;
}

/** A topic's latest messages, for retroactive subscribers. */
export class RecoveryBuffer {
  private readonly remembered = new SequenceList<Remembered>();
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
      this.remembered.push(++this.lastSerial, { serial: this.lastSerial, message, arrivedAt });
    }
    this.trim();
  }

  replay(): Message[] {
    this.trim();
    const now = this.context.now();
    return this.remembered.values().flatMap(({ message }) => (message.hasExpired(now) ? [] : message));
  }

  discard(): void {
    for (const remembered of this.remembered.values()) this.forget(remembered);
  }

  private trim(): void {
    const { policy, context } = this;
    const now = context.now();
    for (let oldest = this.remembered.first; oldest && this.isSurplus(oldest, now); oldest = this.remembered.first) {
      this.forget(oldest);
    }
    if (policy.kind !== 'timed' || this.remembered.size === 0) return;
    // A quiet topic has to give its memory back too.
    this.timer ??= context.after(Math.max(policy.recoverDuration, MIN_TRIM_INTERVAL_MS), () => {
      this.timer = null;
      this.trim();
    });
  }

  private isSurplus(oldest: Remembered, now: number): boolean {
    const { policy } = this;
    switch (policy.kind) {
      case 'lastImage':
        return this.remembered.size > 1;
      case 'fixedCount':
        return this.remembered.size > policy.maximumSize;
      case 'fixedSize':
        return this.bytes > policy.maximumSize;
      case 'timed':
        return now - oldest.arrivedAt > policy.recoverDuration;
    }
  }

  private forget({ serial, message }: Remembered): void {
    this.remembered.remove(serial);
    this.bytes -= message.size;
    this.context.memory.release(message);
  }
}
