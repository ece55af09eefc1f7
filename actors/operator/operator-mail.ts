import type { MessageFilter, SendResult } from '../../model/administration.js';
import type { Destination } from '../../model/destination.js';
import type { StoreId, SubscriptionRecord } from '../../model/store-operations.js';
import type { DeadLetterGroup } from '../../model/views.js';
import type { Cursor, Standing } from '../backlog/entry.js';
import type { Address } from '../system/address.js';
import type { Route } from '../system/mail.js';
import type { PackedPage } from '../system/pages.js';
import type { BacklogReport, ConnectionReport, ConsumerReport, TopicReport } from '../system/reports.js';

// What an operator asks of the actors.

/** Where a scan has got to. The asker keeps it, so that a queue has nothing to remember or to clean up. */
export interface Bookmark {
  readonly cursor: Cursor;
  readonly ends: Cursor;
  readonly last: Standing | null;
}

export interface ScanRequest {
  readonly filter: MessageFilter;
  readonly after: Bookmark | null;
}

/** The outcome of one bounded stretch of a scan. */
export interface Stretch {
  readonly examined: number;
  /** Where the whole scan ends. */
  readonly ends: Cursor;
  /** Null at the end. */
  readonly next: Bookmark | null;
}

export interface SeenMessage {
  readonly handle: string;
  readonly packed: Buffer;
  readonly redeliveries: number;
  readonly isInFlight: boolean;
}

export type Task =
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
export interface Holder {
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
export interface Examination {
  readonly sampled: number;
  readonly unselected: number;
  readonly firstUnselected: Buffer | null;
  readonly holders: readonly Holder[];
  readonly exclusiveOwner: Address | null;
  readonly isDispatchHeldBack: boolean;
  /** What each prepared transaction has acknowledged. */
  readonly prepared: readonly { readonly count: number; readonly since: number }[];
}

export interface DurableListing {
  readonly record: SubscriptionRecord;
  readonly holdings: readonly Address[];
  /** Its holding of the topic that was asked about, if that has begun to collect. */
  readonly holdingId: StoreId | null;
  readonly consumer: Address | null;
  readonly offlineSince: number;
}

/** One shard's usage figures are the whole broker's. */
export interface Vitals {
  readonly brokerId: string;
  readonly uris: readonly string[];
  readonly now: number;
  readonly usage: { readonly memory: number; readonly store: number; readonly temp: number };
}

/** The cells are as `cellsOf` gives them. A destination may have several rows, which are to be merged. */
export type CensusRow = readonly [Destination, cells: readonly number[]];

/** As in `Exchanges`. A `destination` of null stands for all. */
export interface OperatorExchanges {
  // To a steward.
  vitals: [object, Vitals];
  census: [{ destination: Destination | null }, readonly PackedPage<CensusRow>[]];
  totals: [object, { cells: readonly number[]; connections: number }];
  listBacklogs: [
    { destination: Destination | null; only: 'holdings' | 'blocked' | null },
    readonly PackedPage<BacklogReport | TopicReport>[],
  ];
  listConsumers: [{ destination: Destination | null }, readonly PackedPage<ConsumerReport>[]];
  listConnections: [object, readonly PackedPage<ConnectionReport>[]];
  /** The reply says whether the shard had it. */
  disconnect: [{ connectionId: string; reason: string }, boolean];
  listForwards: [{ destination: Destination }, Destination[]];
  /** Sends a packed message, under an id of the broker's. */
  submit: [{ packed: Buffer }, SendResult];

  // To the registry.
  locate: [{ destination: Destination }, Route | null];
  listDurables: [{ destination: Destination | null }, readonly DurableListing[]];

  // To the scheduler. `name` is a handle or an id.
  deleteJob: [{ name: string }, null];

  // To a queue or a topic.
  listUncommitted: [object, readonly UncommittedSends[]];

  // To a queue or a holding.
  /** Reads from disk what its report needs for `oldestAt`. */
  findOldest: [object, null];
  examine: [object, Examination];
  readMessages: [ScanRequest & { limit: number }, Stretch & { seen: readonly SeenMessage[] }];
  countDeadLetters: [{ after: Bookmark | null }, Stretch & { groups: readonly DeadLetterGroup[] }];
  /** Answered once its changes are synced. */
  workOn: [ScanRequest & { task: Task; limit: number }, Stretch & { changed: number; skipped: number }];
}
