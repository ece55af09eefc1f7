import type { Clock } from '../../model/support/clock.js';
import type { Flushable } from '../system/context.js';
import type { MemoryUsage } from '../system/memory-usage.js';
import { CacheBudget } from './paging/cache-budget.js';
import { ReadQueue } from './paging/read-queue.js';
import { SharedMessageCache } from './paging/shared-message-cache.js';
import { SearchBudget } from './search-budget.js';
import { SweepScheduler } from './sweep-scheduler.js';

interface Shard extends Clock {
  readonly memory: MemoryUsage;
  readonly limits: { readonly memory: number };
  readonly shardCount: number;
  flushLater(flushable: Flushable): void;
}

/** The services that a shard's backlogs share, so that memory use and turn length do not grow with their number. */
export class BacklogServices {
  readonly budget: CacheBudget;
  readonly reads: ReadQueue;
  readonly shared: SharedMessageCache;
  readonly searches: SearchBudget;
  readonly sweeps: SweepScheduler;

  constructor(shard: Shard) {
    this.budget = new CacheBudget(shard.memory, shard.limits.memory, shard.shardCount);
    this.reads = new ReadQueue(shard.memory, this.budget, (flushable) => shard.flushLater(flushable));
    this.shared = new SharedMessageCache(shard.memory, this.budget, shard);
    this.searches = new SearchBudget(shard);
    this.sweeps = new SweepScheduler(shard);
  }
}
