import type { ConsumerSubject } from '../../model/subject.js';
import type { ConsumerOptions } from '../client.js';

/** How advisories and statistics describe a consumer. */
export function subjectOf(options: ConsumerOptions, clientId: string, prefetch: number): ConsumerSubject {
  return {
    about: 'consumer',
    id: options.id,
    clientId,
    destinations: options.destinations,
    selector: options.selector,
    prefetch,
    maximumPendingMessageLimit: options.maximumPendingMessageLimit,
    durableName: options.durableName,
    browser: options.browser,
    noLocal: options.noLocal,
    exclusive: options.exclusive,
    retroactive: options.retroactive,
    priority: options.priority,
  };
}
