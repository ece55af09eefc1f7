import type { Clock, Flushable } from '../system/context.js';
import type { MemoryUsage } from '../system/memory-usage.js';
import { CacheBudget } from './cache-budget.js';
import { ReadQueue } from './read-queue.js';
import { SharedMessages } from './shared-messages.js';
import { SweepScheduler } from './sweep-scheduler.js';

interface Shard extends Clock {
  readonly memory: MemoryUsage;
  readonly limits: { readonly memory: number };
  readonly shardCount: number;
  flushLater(flushable: Flushable): void;
}

/** What all backlogs of one shard share, so that their number multiplies neither memory nor the length of a turn. */
export class BacklogServices {
  readonly budget: CacheBudget;
  readonly reads: ReadQueue;
  readonly shared: SharedMessages;
  readonly sweeps: SweepScheduler;

  constructor(shard: Shard) {
    this.budget = new CacheBudget(shard.memory, shard.limits.memory, shard.shardCount);
    this.reads = new ReadQueue(shard.memory, this.budget, (flushable) => shard.flushLater(flushable));
    this.shared = new SharedMessages(shard.memory, this.budget, shard);
    this.sweeps = new SweepScheduler(shard);
  }
}
