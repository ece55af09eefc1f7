import type { MessageFilter } from '../../model/admin/administration.js';
import type { Destination } from '../../model/destination/destination.js';
import type { StoreId } from '../../model/store/store-id.js';
import type { SubscriptionRecord } from '../../model/store/store-operations.js';
import type { Cursor, EntryOrder } from '../backlog/entry.js';
import type { Address } from '../system/address.js';

// The types that admin requests and their replies carry.

/** Where a scan continues. The requester keeps the position, so a queue has no state to keep or to clean up. */
export interface ScanPosition {
  readonly cursor: Cursor;
  readonly ends: Cursor;
  readonly last: EntryOrder | null;
}

export interface ScanRequest {
  readonly filter: MessageFilter;
  readonly after: ScanPosition | null;
}

/** The result of one scan request, which examines a limited number of messages. */
export interface ScanResult {
  readonly examined: number;
  /** The last key of each track when the scan began. The scan does not go beyond these keys. */
  readonly ends: Cursor;
  /** Where the next request continues, or null if the scan is complete. */
  readonly next: ScanPosition | null;
}

export interface BrowsedMessage {
  readonly handle: string;
  readonly packed: Buffer;
  readonly redeliveries: number;
  readonly isInFlight: boolean;
}

export type BulkAction =
  /** Changes nothing, and answers with the number of messages that a purge would remove. */
  | { readonly action: 'count' }
  | { readonly action: 'purge' }
  | { readonly action: 'move'; readonly to: Destination; readonly nonDurable: boolean }
  | { readonly action: 'retry'; readonly nonDurable: boolean };

/** The messages that one open transaction has sent to a destination. */
export interface UncommittedSends {
  readonly clientId: string;
  readonly count: number;
  readonly since: number;
  readonly isPrepared: boolean;
}

/** One consumer, as a queue sees it. */
export interface ConsumerAnalysis {
  readonly address: Address;
  /** False if the consumer has closed while a transaction holds some of its messages. */
  readonly isConsuming: boolean;
  readonly inFlight: number;
  /** How many of the in-flight messages are held by prepared transactions. */
  readonly prepared: number;
  readonly groups: number;
  /**
   * `selected` counts the sampled messages that match the consumer's selector, and `reserved` counts the sampled
   * messages in groups that the consumer owns. `reservedGroups` names some of those groups.
   */
  readonly selected: number;
  readonly reserved: number;
  readonly reservedGroups: readonly string[];
}

/** Explains why a queue's messages are not dispatched, from a sample of its first messages. */
export interface DispatchAnalysis {
  readonly sampled: number;
  readonly unselected: number;
  readonly firstUnselected: Buffer | null;
  readonly consumers: readonly ConsumerAnalysis[];
  readonly exclusiveOwner: Address | null;
  readonly isDispatchHeldBack: boolean;
  /** How many messages each prepared transaction has acknowledged, and since when it has held them. */
  readonly prepared: readonly { readonly count: number; readonly since: number }[];
}

export interface DurableSubscriptionInfo {
  readonly record: SubscriptionRecord;
  readonly subscriptionQueues: readonly Address[];
  /** The subscription's queue on the requested topic, or null if it has none there yet. */
  readonly subscriptionQueueId: StoreId | null;
  readonly consumer: Address | null;
  readonly offlineSince: number;
}

/** Any shard can give this status, because its usage figures cover the whole broker. */
export interface BrokerStatus {
  readonly brokerId: string;
  readonly uris: readonly string[];
  readonly now: number;
  readonly usage: { readonly memory: number; readonly store: number; readonly temp: number };
}

/** The cells come from `encodeRow`. A destination may have several rows, which the receiver merges. */
export type DestinationStatsRow = readonly [Destination, cells: readonly number[]];
