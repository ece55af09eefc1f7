import type { RoutingContext } from '../routing/routing-context.js';
import type { AdvisoryPublisher } from './advisory-publisher.js';

/** For code that publishes advisories. */
export interface AdvisoryContext extends RoutingContext {
  readonly advisories: AdvisoryPublisher;
}
