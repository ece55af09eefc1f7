import type { AdvisoryContext } from '../advisories/advisory-context.js';
import type { StatisticsContext } from '../statistics/statistics-context.js';
import type { UsageContext } from '../system/usage-context.js';
import type { DeadLetterServices } from './dead-letter-services.js';

/** The context of an actor that may expire or reject messages, and so counts, announces and dead-letters them. */
export interface DeadLetterContext extends AdvisoryContext, UsageContext, StatisticsContext {
  readonly deadLetters: DeadLetterServices;
}
