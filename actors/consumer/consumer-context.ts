import type { DestinationAdvisories } from '../advisories/destination-advisories.js';
import type { BacklogContext } from '../backlog/backlog-context.js';
import type { DeadLetterContext } from '../dead-letters/dead-letter-context.js';

/** What a consumer may touch, and so the connection that starts it. */
export interface ConsumerContext extends BacklogContext, DeadLetterContext {
  readonly destinationAdvisories: DestinationAdvisories;
}
