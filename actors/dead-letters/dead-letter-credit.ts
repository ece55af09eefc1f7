import type { UsageLimits } from '../../model/settings/settings.js';
import type { Flushable } from '../system/context.js';

const MAX_BYTES = 2 * 1024 * 1024;
/** Small limits get a smaller credit, so that what is under way cannot overrun them by much. */
const LIMIT_SHARE = 1 / 64;
/** What the removal of an expired message takes of the credit if it makes no letter. */
export const REMOVAL_BYTES = 128;

/**
 * Bounds the dead letters and removals that one shard has on their way to the store, as a connection's credit bounds its
 * sends. So they add little to memory, or to the commits that clients wait for.
 */
export class DeadLetterCredit implements Flushable {
  private readonly limit: number;
  private bytes = 0;
  private readonly waiters = new Set<Flushable>();

  constructor(
    { memory, store }: UsageLimits,
    shardCount: number,
    private readonly flushLater: (flushable: Flushable) => void,
  ) {
    this.limit = Math.max(1, Math.min(MAX_BYTES, (Math.min(memory, store) * LIMIT_SHARE) / shardCount));
  }

  /** Any credit at all admits one letter, however large. */
  get isAvailable(): boolean {
    return this.bytes < this.limit;
  }

  acquire(bytes: number): void {
    this.bytes += bytes;
  }

  release(bytes: number): void {
    this.bytes -= bytes;
    if (this.waiters.size > 0) this.flushLater(this);
  }

  /** Flushes the waiter once, when credit has come back and it is the first in line. */
  wait(waiter: Flushable): void {
    this.waiters.add(waiter);
  }

  flush(): void {
    // A waiter that joins the line again waits for the next return.
    let turns = this.waiters.size;
    for (const waiter of this.waiters) {
      if (turns-- === 0 || !this.isAvailable) return;
      this.waiters.delete(waiter);
      waiter.flush();
    }
  }
}
