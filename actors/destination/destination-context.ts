import type { BacklogContext } from '../backlog/backlog-context.js';
import type { DeadLetterContext } from '../dead-letters/dead-letter-context.js';
import type { IdleSweeper } from '../system/idle-sweeper.js';

/** The context of a queue, a subscription queue or a topic. */
export interface DestinationContext extends BacklogContext, DeadLetterContext {
  readonly idleSweeper: IdleSweeper;
}
