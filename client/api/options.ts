// Durations are in milliseconds.
import type { ConnectionOptions as TlsOptions } from 'node:tls';
import type { MillraceError } from '../errors.js';
import type { PropertyValue } from './values.js';

/** Lets `undefined` stand for "not set", also under `exactOptionalPropertyTypes`. */
type Optional<Options> = { readonly [Name in keyof Options]?: Options[Name] | undefined };

export interface WaitOptions extends Optional<{ signal: AbortSignal; timeout: number }> {}

/** How many unacknowledged messages the broker sends ahead. With 0, each is fetched when it is asked for. */
export interface PrefetchPolicy extends Optional<{
  /** Sets all four prefetch sizes below. */
  all: number;
  queuePrefetch: number;
  queueBrowserPrefetch: number;
  topicPrefetch: number;
  durableTopicPrefetch: number;
  maximumPendingMessageLimit: number;
}> {}

export interface RedeliveryPolicy extends Optional<{
  /** The number of redeliveries before a message is dead-lettered, or -1 for no limit. */
  maximumRedeliveries: number;
  initialRedeliveryDelay: number;
  redeliveryDelay: number;
  useExponentialBackOff: boolean;
  backOffMultiplier: number;
  /** The longest delay that back-off can reach, or -1 for no limit. */
  maximumRedeliveryDelay: number;
  useCollisionAvoidance: boolean;
  collisionAvoidancePercent: number;
  /** Also dead-letters a message that has come back too often without a `nack()`, as one that crashes its worker does. */
  preDispatchCheck: boolean;
}> {}

/** These options override the URL's `jms.` options of the same names. */
export interface ConnectOptions extends Optional<{
  username: string;
  password: string;
  /** The id that owns durable subscriptions. Only one connection at a time may use it. */
  clientId: string;
  /** For `ssl://`; passed to `tls.connect`. */
  tls: TlsOptions;
  /** Aborts the attempt to connect. It has no effect once connected. */
  signal: AbortSignal;
  closeTimeout: number;

  /** Makes persistent sends asynchronous, as non-persistent sends already are. */
  useAsyncSend: boolean;
  /** All sends wait for the broker. */
  alwaysSyncSend: boolean;
  /** The most bytes of asynchronous sends to one destination that may be unconfirmed. */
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
  /** With `failover:`, a non-durable subscriber drops messages that it has already received. */
  checkForDuplicates: boolean;

  /** Receives the failures that no call is waiting for. Without this callback they become process warnings. */
  onError: (error: MillraceError) => unknown;
  /** Called when a `failover:` connection loses its broker. */
  onInterrupted: (error: MillraceError) => unknown;
  onResumed: () => unknown;
}> {}

export interface PoolOptions
  extends
    Omit<ConnectOptions, 'signal'>,
    Optional<{
      maxConnections: number;
      /** How long an unused connection stays open, or 0 for no limit. */
      idleTimeout: number;
    }> {}

export interface SendOptions
  extends
    WaitOptions,
    Optional<{
      /** The default is true. */
      persistent: boolean;
      /** From 0 to 9. The default is 4. */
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
      /** `delay`, `period`, `repeat` and `cron` need a broker with `schedulerSupport`. */
      delay: number;
      period: number;
      /** How many copies follow the first. */
      repeat: number;
      cron: string;
    }> {}

/** `timeout` covers the send and the reply, and is 30 s unless it is set. */
export interface RequestOptions extends Omit<SendOptions, 'correlationId' | 'replyTo'> {}

export interface BrowseOptions extends Optional<{ selector: string; prefetchSize: number; signal: AbortSignal }> {}

/** These options override the destination's `consumer.` options, which override the connection's. */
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
  /** Aborts subscribing. Later it closes the consumer, once a loop or handler has finished its current message. */
  signal: AbortSignal;
}> {}

export interface HandleOptions
  extends
    ConsumeOptions,
    Optional<{
      /** How many messages are handled at once; 1 by default. Messages of one group are handled one at a time. */
      concurrency: number;
    }> {}
