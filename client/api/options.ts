// Durations are in milliseconds.
import type { ConnectionOptions as TlsOptions } from 'node:tls';
import type { MillraceError } from '../errors.js';
import type { PropertyValue } from './message.js';

/** Lets `undefined` stand for "not set", also under `exactOptionalPropertyTypes`. */
type Optional<Options> = { readonly [Name in keyof Options]?: Options[Name] | undefined };

export interface WaitOptions extends Optional<{ signal: AbortSignal; timeout: number }> {}

/** How many unacknowledged messages the broker sends ahead. With 0, each is fetched when it is asked for. */
export interface PrefetchPolicy extends Optional<{
  /** Sets the four below. */
  all: number;
  queuePrefetch: number;
  queueBrowserPrefetch: number;
  topicPrefetch: number;
  durableTopicPrefetch: number;
  maximumPendingMessageLimit: number;
}> {}

export interface RedeliveryPolicy extends Optional<{
  /** -1: for ever. */
  maximumRedeliveries: number;
  initialRedeliveryDelay: number;
  redeliveryDelay: number;
  useExponentialBackOff: boolean;
  backOffMultiplier: number;
  /** -1: no limit. */
  maximumRedeliveryDelay: number;
  useCollisionAvoidance: boolean;
  collisionAvoidancePercent: number;
  /** Also dead-letters a message that has come back too often without a `nack()`, as one that crashes its worker does. */
  preDispatchCheck: boolean;
}> {}

/** These win over the URL's `jms.` options of the same names. */
export interface ConnectOptions extends Optional<{
  username: string;
  password: string;
  /** Durable subscriptions belong to it. One connection at a time may have it. */
  clientId: string;
  /** For `ssl://`; passed to `tls.connect`. */
  tls: TlsOptions;
  /** Gives up connecting. It has no effect afterwards. */
  signal: AbortSignal;
  closeTimeout: number;

  /** Persistent sends do not wait for the broker either. */
  useAsyncSend: boolean;
  /** All sends wait for the broker. */
  alwaysSyncSend: boolean;
  /** The bytes for one destination that asynchronous sends may be ahead of the broker's answers. */
  producerWindowSize: number;
  sendTimeout: number;
  useCompression: boolean;

  prefetchPolicy: PrefetchPolicy;
  redeliveryPolicy: RedeliveryPolicy;
  /** Later messages are delivered while one waits to be redelivered. */
  nonBlockingRedelivery: boolean;
  /** With false, `ack()` waits until the broker has stored the acknowledgement. */
  sendAcksAsync: boolean;
  /** Holds acknowledgements back until they cover 65% of the prefetch. */
  optimizeAcknowledge: boolean;
  optimizeAcknowledgeTimeOut: number;
  dispatchAsync: boolean;
  exclusiveConsumer: boolean;
  useRetroactiveConsumer: boolean;
  /** Of the prefetched messages, those of higher priority are delivered first. */
  messagePrioritySupported: boolean;
  consumerExpiryCheckEnabled: boolean;
  /** With `failover:`, a non-durable subscriber drops a message that it has had before. */
  checkForDuplicates: boolean;

  /** Hears of failures that no call is waiting for. Without it they become process warnings. */
  onError: (error: MillraceError) => unknown;
  /** A `failover:` connection has lost its broker. */
  onInterrupted: (error: MillraceError) => unknown;
  onResumed: () => unknown;
}> {}

export interface PoolOptions
  extends
    Omit<ConnectOptions, 'signal'>,
    Optional<{
      maxConnections: number;
      /** How long a connection that nobody has borrowed stays open. 0: for ever. */
      idleTimeout: number;
    }> {}

export interface SendOptions
  extends
    WaitOptions,
    Optional<{
      /** True unless it is set. */
      persistent: boolean;
      /** 0 to 9; 4 unless it is set. */
      priority: number;
      timeToLive: number;
      correlationId: string;
      replyTo: string;
      type: string;
      groupId: string;
      /** -1 ends the group. */
      groupSequence: number;
      properties: Readonly<Record<string, PropertyValue | undefined>>;
      /** Sends an object as a map, an array as a stream, or bytes as a serialized Java object. */
      bodyType: 'map' | 'stream' | 'object';
      compress: boolean;
      /** This and the next three need a broker with `schedulerSupport`. */
      delay: number;
      period: number;
      /** How many copies follow the first. */
      repeat: number;
      cron: string;
    }> {}

/** `timeout` covers the send and the reply, and is 30 s unless it is set. */
export interface RequestOptions extends Omit<SendOptions, 'correlationId' | 'replyTo'> {}

export interface BrowseOptions extends Optional<{ selector: string; prefetchSize: number; signal: AbortSignal }> {}

/** These win over the destination's `consumer.` options, which win over the connection's. */
export interface ConsumeOptions extends Optional<{
  selector: string;
  prefetchSize: number;
  /** The name of a durable subscription to a topic. The connection needs a `clientId`. */
  durable: string;
  /** 0 to 127. The broker serves the consumers of highest priority first. */
  priority: number;
  exclusive: boolean;
  retroactive: boolean;
  noLocal: boolean;
  dispatchAsync: boolean;
  maximumPendingMessageLimit: number;
  optimizeAcknowledge: boolean;
  redeliveryPolicy: RedeliveryPolicy;
  nonBlockingRedelivery: boolean;
  /** Gives up subscribing. Later it closes the consumer, once a loop or handler has finished the message in hand. */
  signal: AbortSignal;
}> {}

export interface HandleOptions
  extends
    ConsumeOptions,
    Optional<{
      /** How many messages are handled at once; 1 unless it is set. Two of one group never are. */
      concurrency: number;
    }> {}
