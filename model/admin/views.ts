import type { Destination, DestinationKind } from '../destination/destination.js';

// What an operator sees of a running broker. These are the shapes of the HTTP API's JSON, so fields are only ever added.
// Times are epoch milliseconds. Counters run from when the workers started, or from when the destination was made.

export const DROP_REASONS = [
  'expired',
  'poisoned',
  /** Over a slow subscriber's limit. */
  'evicted',
  /** Blocked by flow control when its connection closed or its destination was deleted. */
  'abandoned',
  /** Not persistent, for a durable subscriber that is away, with `keepDurableSubsActive="false"`. */
  'offline',
  /** Sent again after a failover, when it had been stored already. */
  'resent',
  /** Deleted by an operator. */
  'purged',
  /** Its record on disk fails its checksum, and has been set aside. */
  'damaged',
] as const;
export type DropReason = (typeof DROP_REASONS)[number];

/** Messages that left without being consumed, whether or not they became dead letters. */
export type DropCounts = Record<DropReason, number>;

export const LIMITS = [
  'memoryLimit',
  'memoryUsage',
  'storeUsage',
  'tempUsage',
  'diskSpace',
  'overflowFailure',
] as const;
export type Limit = (typeof LIMITS)[number];

/** A producer whose sends wait for room, or are refused for lack of it. */
export interface BlockedProducer {
  readonly producerId: string;
  readonly clientId: string;
  /** The limit that the producer has reached. `limitBytes` is that limit's size. */
  readonly limit: Limit;
  readonly limitBytes: number;
  /** For `overflowFailure`, the system's error; otherwise null. */
  readonly failure: string | null;
  readonly isRefused: boolean;
  readonly since: number;
}

/** For a topic, `depth` and `waiting` are the sums over its durable subscriptions. */
export interface Traffic {
  /** The unacknowledged messages: `waiting`, plus the messages of that backlog that consumers hold. */
  readonly depth: number;
  readonly waiting: number;
  /** With consumers, or held by their transactions. */
  readonly inFlight: number;
  readonly enqueued: number;
  /** For a topic, `dispatched` and `dequeued` count a message once for each subscriber. */
  readonly dispatched: number;
  readonly dequeued: number;
  readonly dropped: DropCounts;
  /** The number of connected consumers. */
  readonly consumers: number;
  readonly producers: number;
  readonly blockedProducers: number;
}

export interface DestinationView extends Traffic {
  readonly destination: Destination;
  readonly kind: DestinationKind;
  readonly name: string;
  /** A dead letter strategy of the configuration sends here. */
  readonly isDeadLetterQueue: boolean;
  readonly durableSubscriptions: number;
  /** When the oldest message that is counted in `depth` arrived; null if there is none. */
  readonly oldestMessageAt: number | null;
  readonly memoryBytes: number;
  /** The destination's own limit, or else the broker's; null for none. */
  readonly memoryLimitBytes: number | null;
  /** The number of waiting messages that are in overflow files. */
  readonly spilled: number;
  readonly averageMessageBytes: number;
  /** From arrival to dispatch, in milliseconds. */
  readonly averageWait: number;
  readonly shortestWait: number;
  readonly longestWait: number;
}

export interface UsageView {
  readonly usedBytes: number;
  /** Null for no limit. */
  readonly limitBytes: number | null;
}

/** The user who makes an HTTP request. */
export interface UserView {
  /** Null where no login is needed. */
  readonly userName: string | null;
  readonly mayChange: boolean;
}

export interface Overview {
  readonly brokerName: string;
  readonly brokerId: string;
  readonly version: string;
  readonly persistent: boolean;
  readonly startedAt: number;
  readonly now: number;
  readonly workers: number;
  /** Where clients connect. */
  readonly uris: readonly string[];
  readonly usage: { readonly memory: UsageView; readonly store: UsageView; readonly temp: UsageView };
  /** Over all destinations. */
  readonly totals: Traffic;
  /** The number of queues, including temporary queues. */
  readonly queues: number;
  readonly topics: number;
  readonly connections: number;
  readonly scheduledJobs: number;
  /** The scheduled jobs that were found damaged when they fell due, and have been set aside. */
  readonly damagedJobs: number;
  readonly preparedTransactions: number;
}

/** A consumer, or a durable subscription that has none at present. */
export interface SubscriptionView {
  /** `consumerId` and `connectionId` are null for an offline durable subscription. */
  readonly consumerId: string | null;
  readonly connectionId: string | null;
  readonly clientId: string;
  readonly durableName: string | null;
  /** The names or patterns as the client gave them. */
  readonly destinations: readonly Destination[];
  readonly selector: string | null;
  readonly browser: boolean;
  readonly exclusive: boolean;
  readonly priority: number;
  readonly prefetch: number;
  readonly dispatched: number;
  readonly unacknowledged: number;
  readonly lastAcknowledgedAt: number | null;
  /** The topic messages pending beyond the prefetch. For a durable subscription, its backlog. */
  readonly matched: number;
  /** For a durable subscription, the bytes of the messages that it has yet to acknowledge; otherwise null. */
  readonly retainedBytes: number | null;
  /** The topic messages that the subscription lost to its pending message limit or to expiry. */
  readonly discarded: number;
  readonly isSlow: boolean;
  readonly offlineSince: number | null;
}

export interface ConnectionView {
  readonly id: string;
  readonly clientId: string;
  readonly userName: string | null;
  /** As `host:port`. */
  readonly peer: string;
  /** `openwire` or `stomp`. */
  readonly protocol: string;
  readonly connectedAt: number;
  readonly consumers: number;
  readonly producers: number;
  readonly openTransactions: number;
  /** The broker has stopped reading from the connection, because there is no room for its sends. */
  readonly isHeldBack: boolean;
  /** The client is behind with reading the broker's output. */
  readonly isCongested: boolean;
}

/** A producer that was declared or is blocked. STOMP declares no producers. */
export interface ProducerView {
  readonly id: string;
  readonly connectionId: string;
  readonly clientId: string;
  /** Empty for a producer that names a destination with each message. */
  readonly destinations: readonly Destination[];
  readonly blocked: (BlockedProducer & { readonly destination: Destination }) | null;
}

/** A long that a number cannot hold exactly, and a float that JSON lacks, are text. Bytes are base64. */
export type PlainValue =
  null | boolean | number | string | readonly PlainValue[] | { readonly [name: string]: PlainValue };

export interface BodyView {
  readonly type: 'none' | 'text' | 'bytes' | 'map' | 'stream' | 'object' | 'blob';
  /** The size of a text body as UTF-8, and of any other body as stored. */
  readonly sizeBytes: number;
  /** `text` for a text body, `json` for a map or a stream, and `base64` for the rest and for what cannot be decoded. */
  readonly encoding: 'text' | 'json' | 'base64';
  readonly content: string;
  readonly isTruncated: boolean;
}

export interface MessageView {
  readonly id: string;
  readonly destination: Destination;
  /** `inFlight`: a consumer has it, so an operator cannot move or delete it. */
  readonly state: 'waiting' | 'inFlight' | 'scheduled';
  readonly persistent: boolean;
  readonly priority: number;
  readonly timestamp: number;
  readonly arrivedAt: number;
  readonly expiresAt: number | null;
  readonly redeliveries: number;
  readonly correlationId: string | null;
  readonly type: string | null;
  readonly replyTo: Destination | null;
  readonly groupId: string | null;
  readonly groupSequence: number;
  readonly userId: string | null;
  readonly originalDestination: Destination | null;
  readonly properties: Readonly<Record<string, PlainValue>>;
  readonly body: BodyView;
}

/** A page may be short, or even empty, and still have a `next`: a search stops now and then to report. */
export interface PageOf<Item> {
  readonly items: readonly Item[];
  /** Pass it as `after` for more; null at the end. */
  readonly next: string | null;
}

export interface JobView {
  readonly id: string;
  readonly dueAt: number;
  readonly destinations: readonly Destination[];
  readonly period: number;
  readonly repeat: number;
  readonly cron: string | null;
  /** Whether the `redeliveryPlugin` scheduled the job. */
  readonly isRetry: boolean;
  readonly message: MessageView;
}

/** The dead letters in one queue that have the same cause and origin. */
export interface DeadLetterGroup {
  readonly cause: string;
  readonly origin: Destination | null;
  readonly count: number;
  readonly oldestAt: number;
  readonly newestAt: number;
}

export const CAUSES = [
  'no-consumer',
  'prefetch-full',
  'consumer-not-reading',
  'consumer-not-pulling',
  'consumer-not-acknowledging',
  'consumer-hoards',
  'no-selector-matches',
  'group-stalled',
  'exclusive-stalled',
  'awaiting-consumers',
  'transaction-open',
  'transaction-prepared',
  'producer-blocked',
  'subscriber-evicting',
  'durable-offline',
  'messages-damaged',
  'dead-letters-blocked',
  'messages-unreadable',
  'delay-ignored',
] as const;
export type Cause = (typeof CAUSES)[number];

export interface Finding {
  readonly cause: Cause;
  /** One sentence. Like the other fields, it may quote clients' text. */
  readonly summary: string;
  readonly evidence: readonly string[];
  /** What to change. */
  readonly advice: string;
}

export interface Diagnosis {
  readonly destination: Destination;
  readonly healthy: boolean;
  /** The first finding's summary, or a sentence on why the destination is healthy. */
  readonly summary: string;
  readonly findings: readonly Finding[];
}
