import { each } from './schema.js';
import { flag, integer, only } from './value-types.js';

// Settings that ActiveMQ 5.17's schema lacks, and that files for earlier or later releases have.

/** By the element that holds them. A value that would change who gets in or where messages go is refused. */
export const NO_EFFECT_IN_OTHER_RELEASES = {
  broker: {
    ...each(flag, 'destroyApplicationContextOnStop destroyApplicationContextOnShutdown supportFailOver clustered'),
    maxUncommittedCount: only(integer(0), 0),
  },
  policyEntry: {
    ...each(flag, 'advancedNetworkStatisticsEnabled advancedMessageStatisticsEnabled'),
    ...each(only(flag, false), 'advisoryForDispatched gcWithOnlyWildcardConsumers'),
  },
  transportConnector: { autoStart: only(flag, true), allowDenyValidationEnabled: only(flag, false) },
};

export const UNSUPPORTED_IN_OTHER_RELEASES: Readonly<Record<string, readonly string[]>> = {
  broker: ['masterConnectorURI'],
  policyEntry: ['messageInterceptorStrategy'],
  transportConnector: ['allowList', 'denyList', 'sslContext'],
};
