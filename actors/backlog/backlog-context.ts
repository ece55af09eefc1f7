import type { StatisticsContext } from '../statistics/statistics-context.js';
import type { UsageContext } from '../system/usage-context.js';
import type { BacklogServices } from './backlog-services.js';

/** The context of an actor that owns a backlog. */
export interface BacklogContext extends UsageContext, StatisticsContext {
  readonly backlogs: BacklogServices;
}
