import type { Destination } from '../destination/destination.js';

/** The settings for advisories and the broker's plugins. Durations are in milliseconds. */
export interface EventSettings {
  /** Announces producers that have no destination, on `ActiveMQ.Advisory.Producer.Anonymous`. */
  readonly anonymousProducerAdvisorySupport: boolean;
  readonly statisticsPlugin: boolean;
  /** Only with `schedulerSupport`. */
  readonly redeliveryPlugin: RedeliveryPlugin | null;
  readonly discardingDlqPlugin: DiscardingDlqPlugin | null;
}

/** The optional advisories that a destination publishes. */
export interface AdvisoryPolicy {
  readonly advisoryForDelivery: boolean;
  readonly advisoryForConsumed: boolean;
  readonly advisoryForSlowConsumers: boolean;
  readonly advisoryForFastProducers: boolean;
  readonly advisoryForDiscardingMessages: boolean;
  readonly advisoryWhenFull: boolean;
  readonly sendAdvisoryIfNoConsumers: boolean;
  readonly includeBodyForAdvisory: boolean;
}

export interface RedeliveryPlugin {
  /** Whether a message that no policy matches becomes a dead letter, rather than be dropped. */
  readonly fallbackToDeadLetter: boolean;
  /** Whether a message that has used up its redeliveries becomes a dead letter. */
  readonly sendToDlqIfMaxRetriesExceeded: boolean;
  /** Matched as `policyEntry` is. `tempQueue="true"` is `temp-queue://>`. */
  readonly entries: readonly { readonly destination: Destination; readonly policy: RedeliveryPolicy }[];
  readonly defaultPolicy: RedeliveryPolicy | null;
}

export interface RedeliveryPolicy {
  /** -1: no end. */
  readonly maximumRedeliveries: number;
  readonly initialRedeliveryDelay: number;
  readonly redeliveryDelay: number;
  readonly useExponentialBackOff: boolean;
  readonly backOffMultiplier: number;
  /** -1: none. */
  readonly maximumRedeliveryDelay: number;
  readonly useCollisionAvoidance: boolean;
  /** With collision avoidance, each delay but the first is off by up to this much, either way. */
  readonly collisionAvoidancePercent: number;
}

export interface DiscardingDlqPlugin {
  readonly dropAll: boolean;
  readonly dropTemporaryQueues: boolean;
  readonly dropTemporaryTopics: boolean;
  /** Sources for `new RegExp`, known to compile, each of which has to match a destination's whole name. */
  readonly dropOnly: readonly string[];
  /** Each worker logs its count of dropped messages after this many more; 0: never. */
  readonly reportInterval: number;
}
