import type { DestinationAdvisories } from '../advisories/destination-advisories.js';
import type { BacklogContext } from '../backlog/backlog-context.js';
import type { DeadLetterContext } from '../dead-letters/dead-letter-context.js';

/** The services that a consumer needs. A connection needs them too, because it creates consumers. */
export interface ConsumerContext extends BacklogContext, DeadLetterContext {
  readonly destinationAdvisories: DestinationAdvisories;
}
