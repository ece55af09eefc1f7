import type { ConsumerPayload } from '../../model/message/advisory-payload.js';
import type { ConsumerOptions } from '../client.js';

/** How advisories and statistics describe a consumer. */
export function consumerPayloadOf(options: ConsumerOptions, clientId: string, prefetch: number): ConsumerPayload {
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
