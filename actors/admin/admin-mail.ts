import type { MessageFilter } from '../../model/admin/administration.js';
import type { Destination } from '../../model/destination/destination.js';
import type { StoreId, SubscriptionRecord } from '../../model/store/store-operations.js';
import type { Cursor, EntryOrder } from '../backlog/entry.js';
import type { Address } from '../system/address.js';

// What an operator asks of the actors.

/** Where a scan has got to. The asker keeps it, so that a queue has nothing to remember or to clean up. */
export interface ScanPosition {
  readonly cursor: Cursor;
  readonly ends: Cursor;
  readonly last: EntryOrder | null;
}

export interface ScanRequest {
  readonly filter: MessageFilter;
  readonly after: ScanPosition | null;
}

/** The outcome of one bounded stretch of a scan. */
export interface ScanResult {
  readonly examined: number;
  /** Where the whole scan ends. */
  readonly ends: Cursor;
  /** Null at the end. */
  readonly next: ScanPosition | null;
}

export interface BrowsedMessage {
  readonly handle: string;
  readonly packed: Buffer;
  readonly redeliveries: number;
  readonly isInFlight: boolean;
}

export type BulkAction =
  /** Changes nothing, and answers with how many messages a purge would. */
  | { readonly action: 'count' }
  | { readonly action: 'purge' }
  | { readonly action: 'move'; readonly to: Destination; readonly nonDurable: boolean }
  | { readonly action: 'retry'; readonly nonDurable: boolean };

/** What one transaction has sent to a destination. */
export interface UncommittedSends {
  readonly clientId: string;
  readonly count: number;
  readonly since: number;
  readonly isPrepared: boolean;
}

/** One consumer, as a queue sees it. */
export interface ConsumerAnalysis {
  readonly address: Address;
  /** False if it has closed while a transaction holds some of its messages. */
  readonly isConsuming: boolean;
  readonly inFlight: number;
  /** How many of those prepared transactions hold. */
  readonly prepared: number;
  readonly groups: number;
  /** Of the sample: how many its selector passes, how many are in groups that it owns, and some of those groups. */
  readonly selected: number;
  readonly reserved: number;
  readonly reservedGroups: readonly string[];
}

/** Why a queue's messages wait, judged by a sample from its front. */
export interface DispatchAnalysis {
  readonly sampled: number;
  readonly unselected: number;
  readonly firstUnselected: Buffer | null;
  readonly consumers: readonly ConsumerAnalysis[];
  readonly exclusiveOwner: Address | null;
  readonly isDispatchHeldBack: boolean;
  /** What each prepared transaction has acknowledged. */
  readonly prepared: readonly { readonly count: number; readonly since: number }[];
}

export interface DurableSubscriptionInfo {
  readonly record: SubscriptionRecord;
  readonly subscriptionQueues: readonly Address[];
  /** Its subscription queue of the topic that was asked about, if that has begun to collect. */
  readonly subscriptionQueueId: StoreId | null;
  readonly consumer: Address | null;
  readonly offlineSince: number;
}

/** One shard's usage figures are the whole broker's. */
export interface BrokerStatus {
  readonly brokerId: string;
  readonly uris: readonly string[];
  readonly now: number;
  readonly usage: { readonly memory: number; readonly store: number; readonly temp: number };
}

/** The cells are as `cellsOf` gives them. A destination may have several rows, which are to be merged. */
export type CensusRow = readonly [Destination, cells: readonly number[]];
