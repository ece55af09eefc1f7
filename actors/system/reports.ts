import type { Destination } from '../../model/destination.js';
import type { ConsumerSubject } from '../../model/subject.js';
import type { BlockedProducer, DropCounts, DropReason, Limit } from '../../model/views.js';

export type { BlockedProducer, DropCounts, DropReason, Limit };

export function noDrops(): DropCounts {
  return { expired: 0, poisoned: 0, evicted: 0, abandoned: 0, offline: 0, resent: 0, purged: 0 };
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
