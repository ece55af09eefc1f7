// The checks for each type in api/options.ts.
import { MAX_PRIORITY } from '../../model/message/envelope.js';
import type {
  BrowseOptions,
  ConnectOptions,
  ConsumeOptions,
  HandleOptions,
  PoolOptions,
  PrefetchPolicy,
  RedeliveryPolicy,
  RequestOptions,
  SendOptions,
  WaitOptions,
} from '../api/options.js';
import {
  callback,
  duration,
  flag,
  group,
  MAX_INT,
  name,
  numberFrom,
  oneOf,
  period,
  record,
  signal,
  text,
  whole,
  type ChecksOf,
} from './checks.js';

const MAX_CONCURRENCY = 10_000;
const MAX_POOLED_CONNECTIONS = 1000;

export const WAIT_CHECKS: ChecksOf<WaitOptions> = { signal, timeout: duration };

const PREFETCH_CHECKS: ChecksOf<PrefetchPolicy> = {
  all: whole(0),
  queuePrefetch: whole(0),
  queueBrowserPrefetch: whole(0),
  topicPrefetch: whole(0),
  durableTopicPrefetch: whole(0),
  maximumPendingMessageLimit: whole(-1),
};

const REDELIVERY_CHECKS: ChecksOf<RedeliveryPolicy> = {
  maximumRedeliveries: whole(-1),
  initialRedeliveryDelay: duration,
  redeliveryDelay: duration,
  useExponentialBackOff: flag,
  backOffMultiplier: numberFrom(1),
  maximumRedeliveryDelay: numberFrom(-1),
  useCollisionAvoidance: flag,
  collisionAvoidancePercent: numberFrom(0, 100),
  preDispatchCheck: flag,
};

/** The options that have the same name in a URL, after `jms.`. */
export const JMS_CHECKS = {
  password: text,
  closeTimeout: duration,
  useAsyncSend: flag,
  alwaysSyncSend: flag,
  producerWindowSize: whole(0),
  sendTimeout: duration,
  useCompression: flag,
  prefetchPolicy: group(PREFETCH_CHECKS),
  redeliveryPolicy: group(REDELIVERY_CHECKS),
  nonBlockingRedelivery: flag,
  sendAcksAsync: flag,
  optimizeAcknowledge: flag,
  optimizeAcknowledgeTimeOut: duration,
  dispatchAsync: flag,
  exclusiveConsumer: flag,
  useRetroactiveConsumer: flag,
  messagePrioritySupported: flag,
  consumerExpiryCheckEnabled: flag,
  checkForDuplicates: flag,
} as const;

const SHARED_WITH_POOL = {
  ...JMS_CHECKS,
  username: text,
  clientId: name,
  tls: record,
  onError: callback,
  onInterrupted: callback,
  onResumed: callback,
} as const;

export const CONNECT_CHECKS: ChecksOf<ConnectOptions> = { ...SHARED_WITH_POOL, signal };

export const POOL_CHECKS: ChecksOf<PoolOptions> = {
  ...SHARED_WITH_POOL,
  maxConnections: whole(1, MAX_POOLED_CONNECTIONS),
  idleTimeout: duration,
};

export const REQUEST_CHECKS: ChecksOf<RequestOptions> = {
  ...WAIT_CHECKS,
  persistent: flag,
  priority: whole(0, MAX_PRIORITY),
  timeToLive: period,
  type: text,
  groupId: text,
  groupSequence: whole(-MAX_INT),
  properties: record,
  bodyType: oneOf('map', 'stream', 'object'),
  compress: flag,
  delay: period,
  period,
  repeat: whole(0),
  cron: name,
};

export const SEND_CHECKS: ChecksOf<SendOptions> = { ...REQUEST_CHECKS, correlationId: text, replyTo: text };

export const BROWSE_CHECKS: ChecksOf<BrowseOptions> = { selector: text, prefetchSize: whole(0), signal };

/** The options that have the same name on a destination, after `consumer.`. */
export const CONSUMER_CHECKS = {
  selector: text,
  prefetchSize: whole(0),
  priority: whole(0, 127),
  exclusive: flag,
  retroactive: flag,
  noLocal: flag,
  dispatchAsync: flag,
  maximumPendingMessageLimit: whole(-1),
} as const;

export const CONSUME_CHECKS: ChecksOf<ConsumeOptions> = {
  ...CONSUMER_CHECKS,
  durable: name,
  optimizeAcknowledge: flag,
  redeliveryPolicy: group(REDELIVERY_CHECKS),
  nonBlockingRedelivery: flag,
  signal,
};

export const HANDLE_CHECKS: ChecksOf<HandleOptions> = { ...CONSUME_CHECKS, concurrency: whole(1, MAX_CONCURRENCY) };
