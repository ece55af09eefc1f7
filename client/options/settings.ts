import type { ConnectOptions, PrefetchPolicy, RedeliveryPolicy } from '../api/options.js';
import { withOverrides } from './checks.js';

export type Complete<Options> = { readonly [Name in keyof Options]-?: Exclude<Options[Name], undefined> };

type WithoutDefault = 'username' | 'password' | 'clientId' | 'tls' | 'onError' | 'onInterrupted' | 'onResumed';
type Simple = Complete<Omit<ConnectOptions, WithoutDefault | 'signal' | 'prefetchPolicy' | 'redeliveryPolicy'>>;

/** A connection's options, merged from the defaults, the URL and the call. */
export interface ConnectionSettings extends Simple, Pick<ConnectOptions, WithoutDefault> {
  readonly prefetchPolicy: Complete<Omit<PrefetchPolicy, 'all'>>;
  readonly redeliveryPolicy: Complete<RedeliveryPolicy>;
}

/** The Java client's defaults. A broker's policy replaces a prefetch only if it is exactly the default. */
const DEFAULTS: ConnectionSettings = {
  username: undefined,
  password: undefined,
  clientId: undefined,
  tls: undefined,
  onError: undefined,
  onInterrupted: undefined,
  onResumed: undefined,
  closeTimeout: 15_000,
  useAsyncSend: false,
  alwaysSyncSend: false,
  producerWindowSize: 0,
  sendTimeout: 0,
  useCompression: false,
  nonBlockingRedelivery: false,
  sendAcksAsync: true,
  optimizeAcknowledge: false,
  optimizeAcknowledgeTimeOut: 300,
  dispatchAsync: true,
  exclusiveConsumer: false,
  useRetroactiveConsumer: false,
  messagePrioritySupported: false,
  consumerExpiryCheckEnabled: true,
  checkForDuplicates: true,
  prefetchPolicy: {
    queuePrefetch: 1000,
    queueBrowserPrefetch: 500,
    topicPrefetch: 32_767,
    durableTopicPrefetch: 100,
    maximumPendingMessageLimit: 0,
  },
  redeliveryPolicy: {
    maximumRedeliveries: 6,
    initialRedeliveryDelay: 1000,
    redeliveryDelay: 1000,
    useExponentialBackOff: false,
    backOffMultiplier: 5,
    maximumRedeliveryDelay: -1,
    useCollisionAvoidance: false,
    collisionAvoidancePercent: 15,
    // Java enables this check by default, but applies it only in transacted sessions.
    preDispatchCheck: false,
  },
};

/** Later levels win. */
export function settingsOf(...levels: ConnectOptions[]): ConnectionSettings {
  return levels.reduce<ConnectionSettings>((settings, { prefetchPolicy, redeliveryPolicy, ...simple }) => {
    const all = prefetchPolicy?.all;
    const spread = { queuePrefetch: all, queueBrowserPrefetch: all, topicPrefetch: all, durableTopicPrefetch: all };
    return {
      ...withOverrides(settings, simple),
      prefetchPolicy: withOverrides(settings.prefetchPolicy, spread, prefetchPolicy),
      redeliveryPolicy: withOverrides(settings.redeliveryPolicy, redeliveryPolicy),
    };
  }, DEFAULTS);
}
