import type { BacklogContext } from '../backlog/backlog-context.js';
import type { DeadLetterContext } from '../dead-letters/dead-letter-context.js';
import type { IdleSweeper } from '../system/idle-sweeper.js';

/** What a queue, a subscription queue or a topic may touch. */
export interface DestinationContext extends BacklogContext, DeadLetterContext {
  readonly idleReview: IdleSweeper;
}
