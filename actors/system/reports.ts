import type { Destination } from '../../model/destination.js';
import type { ConsumerSubject } from '../../model/subject.js';

export type DropReason =
  | 'expired'
  | 'poisoned'
  /** Over a slow subscriber's limit. */
  | 'evicted'
  /** Held back for room when its connection or destination went. */
  | 'abandoned'
  /** Not persistent, for a durable subscriber that is away, with `keepDurableSubsActive="false"`. */
  | 'offline'
  /** Sent again after a failover, when it had been stored already. */
  | 'resent';

/** Messages that left without being consumed, whether or not they became dead letters. */
export type DropCounts = Record<DropReason, number>;

export function noDrops(): DropCounts {
  return { expired: 0, poisoned: 0, evicted: 0, abandoned: 0, offline: 0, resent: 0 };
}

export type Limit = 'memoryLimit' | 'memoryUsage' | 'storeUsage' | 'tempUsage';

/** A producer whose sends wait for room, or are refused for lack of it. */
export interface BlockedProducer {
  readonly producerId: string;
  readonly clientId: string;
  /** The setting that it has met, and how many bytes that allows. */
  readonly limit: Limit;
  readonly limitBytes: number;
  readonly isRefused: boolean;
  readonly since: number;
}

export interface BacklogReport {
  readonly kind: 'backlog';
  readonly destination: Destination;
  /** `<client id>:<name>` if this is a durable subscription's share of a topic, null for a queue. */
  readonly subscription: string | null;
  readonly waiting: number;
  /** With consumers, or held by their transactions. */
  readonly inFlight: number;
  readonly consumers: number;
  readonly enqueued: number;
  readonly dequeued: number;
  /** How many of those that wait are in overflow files. */
  readonly spilled: number;
  /** How many of those that wait are in memory. */
  readonly cached: number;
  readonly memoryBytes: number;
  readonly blocked: readonly BlockedProducer[];
  readonly dropped: DropCounts;
}

export interface TopicReport {
  readonly kind: 'topic';
  readonly destination: Destination;
  readonly consumers: number;
  readonly durableSubscriptions: number;
  readonly memoryBytes: number;
  readonly blocked: readonly BlockedProducer[];
  readonly enqueued: number;
  readonly dropped: DropCounts;
}

export interface ConsumerReport {
  readonly kind: 'consumer';
  readonly subject: ConsumerSubject;
  readonly id: string;
  readonly destinations: readonly Destination[];
  readonly prefetch: number;
  readonly dispatched: number;
  readonly isSlow: boolean;
  readonly unacknowledged: number;
  /** Selected topic messages that wait beyond the prefetch. */
  readonly matched: number;
  /** Topic messages that it lost to its limit or to expiry. */
  readonly discarded: number;
  readonly dropped: DropCounts;
}

export type Report = BacklogReport | TopicReport | ConsumerReport;
