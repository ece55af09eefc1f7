import type { Context } from '../system/context.js';
import type { DropLog } from './drop-log.js';
import type { ShardCounters } from './shard-counters.js';

/** For code that counts messages or logs their loss. */
export interface StatisticsContext extends Context {
  readonly counters: ShardCounters;
  readonly dropLog: DropLog;
}
