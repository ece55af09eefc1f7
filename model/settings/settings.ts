import type { Destination } from '../destination/destination.js';
import type { HttpUser } from './admin-settings.js';
import type { Connector, SslContext } from './connector-settings.js';
import type { DatabaseSettings } from './database-settings.js';
import type { AdvisoryPolicy, EventSettings } from './event-settings.js';
import type { InactivityPolicy, RoutingSettings } from './routing-settings.js';
import type { SecuritySettings } from './security-settings.js';

export type * from './connector-settings.js';

/** A resolved configuration: plain data, with every default filled in. Durations are in milliseconds. */
export interface Settings extends RoutingSettings, EventSettings, SecuritySettings {
  readonly brokerName: string;
  readonly persistent: boolean;
  /** Where the configuration wants data kept, as an absolute path; null if it does not say. */
  readonly dataDirectory: string | null;
  /** Where a persistent broker keeps its store, if not in the data folder. */
  readonly database: DatabaseSettings | null;
  /** Whether the configuration imports Jetty's, as ActiveMQ's does when it has a web console. */
  readonly importsJetty: boolean;
  /** The users of ActiveMQ's web console, or null if the console would have no login. */
  readonly realmUsers: readonly HttpUser[] | null;
  readonly advisorySupport: boolean;
  readonly rejectDurableConsumers: boolean;
  /** When false, a durable subscription collects only persistent messages while its subscriber is away. */
  readonly keepDurableSubsActive: boolean;
  /** -1: never. */
  readonly offlineDurableSubscriberTimeout: number;
  readonly offlineDurableSubscriberTaskSchedule: number;
  /** A send to a missing temporary destination creates it, owned by the sender's connection. */
  readonly allowTempAutoCreationOnSend: boolean;
  /** A transaction in which an asynchronous send failed can only be rolled back. */
  readonly rollbackOnlyOnAsyncException: boolean;
  /** A limit above what the machine has is lowered to fit; when false, the broker refuses to start instead. */
  readonly adjustUsageLimits: boolean;
  readonly systemUsage: SystemUsage;
  readonly timeStamping: TimeStamping | null;
  readonly connectors: readonly Connector[];
  /** Never null if a connector uses TLS. */
  readonly sslContext: SslContext | null;
  readonly policyEntries: readonly PolicyEntry[];
  /** Applies where no entry matches. */
  readonly defaultPolicy: Policy;
}

export interface SystemUsage {
  readonly memoryLimitBytes: number;
  readonly store: DiskLimit;
  readonly temp: DiskLimit;
  readonly sendFailIfNoSpace: boolean;
  /** 0: a send waits for ever. */
  readonly sendFailIfNoSpaceAfterTimeout: number;
}

/** In bytes, or as a share of the file system's size, which is only known at the start. */
export type DiskLimit =
  | {
      /** Infinity: no limit. */
      readonly bytes: number;
      readonly isDefault: boolean;
      /** Stands in for the file system's size and free space, which are then never asked. */
      readonly total: number | null;
    }
  | { readonly percentOfFileSystem: number };

/** The limits in force, in bytes, once they have been fitted to the machine. */
export interface UsageLimits {
  readonly memory: number;
  readonly store: number;
  readonly temp: number;
}

export interface TimeStamping {
  readonly futureOnly: boolean;
  /** 0: none. */
  readonly ttlCeiling: number;
  readonly zeroExpirationOverride: number;
}

export interface PolicyEntry {
  /** A name or a pattern. `tempQueue="true"` is `temp-queue://>`. */
  readonly destination: Destination;
  readonly policy: Policy;
}

export interface Policy extends AdvisoryPolicy, InactivityPolicy {
  readonly queuePrefetch: number;
  readonly queueBrowserPrefetch: number;
  readonly topicPrefetch: number;
  readonly durableTopicPrefetch: number;
  readonly usePrefetchExtension: boolean;
  readonly useConsumerPriority: boolean;
  readonly strictOrderDispatch: boolean;
  readonly allConsumersExclusiveByDefault: boolean;
  readonly prioritizedMessages: boolean;
  readonly consumersBeforeDispatchStarts: number;
  readonly timeBeforeDispatchStarts: number;
  readonly alwaysRetroactive: boolean;
  readonly persistJMSRedelivered: boolean;
  /** 0: no sweep. */
  readonly expireMessagesPeriod: number;
  readonly producerFlowControl: boolean;
  /** The limit for each matching destination; null if only the broker's limit applies. */
  readonly memoryLimit: number | null;
  /** Percentages. A cursor whose mark is above 100 keeps everything in memory. */
  readonly cursorMemoryHighWaterMark: number;
  readonly storeUsageHighWaterMark: number;
  /** Null leaves it to the broker's `systemUsage`. */
  readonly sendFailIfNoSpace: boolean | null;
  readonly sendFailIfNoSpaceAfterTimeout: number | null;
  readonly pendingQueuePolicy: 'store' | 'file' | 'vm';
  readonly pendingSubscriberPolicy: 'file' | 'vm';
  readonly pendingDurableSubscriberPolicy: 'store' | 'file' | 'vm';
  readonly dispatchPolicy: 'simple' | 'roundRobin' | 'strictOrder';
  readonly pendingMessageLimitStrategy: PendingLimitStrategy | null;
  readonly messageEvictionStrategy: EvictionStrategy;
  readonly slowConsumerStrategy: SlowConsumerStrategy | null;
  readonly subscriptionRecoveryPolicy: RecoveryPolicy;
  readonly deadLetterStrategy: DeadLetterStrategy;
}

export type PendingLimitStrategy =
  | { readonly kind: 'constant'; readonly limit: number }
  | { readonly kind: 'prefetchRate'; readonly multiplier: number };

export type EvictionStrategy = { readonly evictExpiredMessagesHighWatermark: number } & (
  | { readonly kind: 'oldest' }
  | { readonly kind: 'lowestPriority' }
  | { readonly kind: 'uniqueProperty'; readonly propertyName: string }
);

export type SlowConsumerStrategy = {
  readonly checkPeriod: number;
  /** Not above 0: off. */
  readonly maxSlowDuration: number;
  /** Not above 0: off. */
  readonly maxSlowCount: number;
  readonly abortConnection: boolean;
} & (
  | { readonly kind: 'slowConsumer' }
  | { readonly kind: 'slowAck'; readonly maxTimeSinceLastAck: number; readonly ignoreIdleConsumers: boolean }
);

export type RecoveryPolicy =
  | { readonly kind: 'none' }
  | { readonly kind: 'lastImage' }
  | { readonly kind: 'fixedCount'; readonly maximumSize: number }
  | { readonly kind: 'fixedSize'; readonly maximumSize: number }
  | { readonly kind: 'timed'; readonly recoverDuration: number };

interface DeadLetterRules {
  readonly processExpired: boolean;
  readonly processNonPersistent: boolean;
  /** A topic's message that expires or is evicted makes one dead letter, not one for each subscriber. */
  readonly enableAudit: boolean;
  /** A dead letter's time to live; 0: for ever. */
  readonly expiration: number;
}

export type DeadLetterStrategy =
  | { readonly kind: 'discarding' }
  | (DeadLetterRules & { readonly kind: 'shared'; readonly deadLetterQueue: Destination })
  | (DeadLetterRules & {
      readonly kind: 'individual';
      readonly queuePrefix: string;
      readonly queueSuffix: string;
      readonly topicPrefix: string;
      readonly topicSuffix: string;
      readonly useQueueForQueueMessages: boolean;
      readonly useQueueForTopicMessages: boolean;
      readonly destinationPerDurableSubscriber: boolean;
    });
