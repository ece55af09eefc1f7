import type { AdvisoryContext } from '../advisories/advisory-context.js';
import type { StatisticsContext } from '../statistics/statistics-context.js';
import type { UsageContext } from '../system/usage-context.js';
import type { DeadLetterServices } from './dead-letter-services.js';

/** For code that may give a message up, which is counted, announced and sent on as a dead letter. */
export interface DeadLetterContext extends AdvisoryContext, UsageContext, StatisticsContext {
  readonly deadLetters: DeadLetterServices;
}
