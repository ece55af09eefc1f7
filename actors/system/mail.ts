import type { BranchPart } from '../../model/store/branch-operations.js';
import type { Destination } from '../../model/destination/destination.js';
import type { Failure } from '../../model/errors.js';
import type { JobPage, JobRequest } from '../../model/store/job-operations.js';
import type { Message } from '../../model/message/message.js';
import type { SpilledMessages, SpoolId, SpoolPage, SpoolRequest } from '../../model/store/overflow-operations.js';
import type { Principal } from '../../model/settings/security-settings.js';
import type {
  Catalog,
  LaneSummary,
  Page,
  PageRequest,
  StoreId,
  SubscriptionRecord,
  WriteBatch,
  WriteBatchResult,
} from '../../model/store/store-operations.js';
import type { ConnectionPayload, ConsumerPayload, ProducerPayload } from '../../model/message/advisory-payload.js';
import type { StoredRange } from '../backlog/paging/disk-track.js';
import type { XaOperation } from '../client.js';
import type { DeadLetterCause } from '../dead-letters/dead-letter.js';
import type { AdminRequestTypes } from '../admin/admin-mail.js';
import type { DestinationCounters } from '../statistics/shard-counters.js';
import type { Address } from './address.js';
import type { Report } from './reports.js';

// All that actors say to each other. It is plain data, apart from fields named `messages`, which cross threads packed.

export interface Route {
  readonly destination: Destination;
  readonly address: Address;
  /** 0 for a temporary destination, of which nothing is stored. */
  readonly id: StoreId;
  /** For a temporary destination, the id of its connection. */
  readonly owner: string | null;
}

/**
 * Who is to get a message at its destination: `all`; for a queue, nobody unless it is `selected` by a present consumer;
 * for a topic, only its `durable` subscriptions, or only the subscription queue with this id.
 */
export type DeliveryScope = 'all' | 'selected' | 'durable' | StoreId;

/** A prepared branch's part, as found in the store. Its held rows have the tags 1, 2, 3 of the consumer `transaction`. */
export interface RecoveredPart extends BranchPart {
  readonly transaction: number;
}

/** What the store has of a destination or a subscription queue. */
export interface StoredContents {
  readonly lanes: readonly LaneSummary[];
  readonly prepared: readonly RecoveredPart[];
}

export const NO_STORED_CONTENTS: StoredContents = { lanes: [], prepared: [] };

/** What one durable subscription has yet to consume of one topic. It lives beside that topic. */
export interface SubscriptionQueuePlan {
  readonly id: StoreId;
  readonly address: Address;
  readonly subscription: SubscriptionRecord;
  readonly contents: StoredContents;
  readonly retroactive: boolean;
}

/** Joins the parts that several actors hand the store into one unit. */
export interface AtomicGroup {
  readonly id: number;
  readonly parts: number;
}

/**
 * A queue numbers what it sends each consumer 1, 2, 3 and so on; these numbers are *tags*.
 * They travel as ranges: first, last, first, last.
 */
export type TagRanges = readonly number[];

/** Running totals, so a later credit replaces an earlier one whatever is in flight between them. */
export interface Credit {
  readonly lastTag: number;
  readonly bytes: number;
}

/** The connection that messages come from. */
export interface Sender {
  readonly clientId: string;
  readonly connectionId: string;
  /** Whether its client sends again what a broken socket left unanswered: `never`, `might` later, or `does` now. */
  readonly resends: 'never' | 'might' | 'does';
}

/** The connection that asks for a destination. It owns one that is temporary. */
export interface DestinationCreator {
  readonly id: string;
  readonly shard: number;
  /** It is likely to be among the destination's main users. */
  readonly prefersLocalShard: boolean;
}

export interface AcknowledgedTags {
  readonly consumer: Address;
  readonly tags: TagRanges;
}

/** What one connection's transaction has done at one queue, topic or subscription queue, or at the scheduler. */
export interface TransactionPart {
  readonly address: Address;
  readonly transaction: number;
  readonly acknowledged: readonly AcknowledgedTags[];
}

/** The earliest and the latest due time. */
export interface TimeSpan {
  readonly from: number;
  readonly until: number;
}

export type JobCommand =
  | { readonly action: 'browse'; readonly span: TimeSpan; readonly replyTo: Destination }
  | { readonly action: 'removeAll'; readonly span: TimeSpan }
  | { readonly action: 'remove'; readonly id: string };

/** What one shard knows of some destinations. */
export interface ShardStats {
  readonly reports: readonly Report[];
  readonly tallies: readonly DestinationCounters[];
}

export interface QueueConsumerOptions {
  readonly selector: string | null;
  readonly browser: boolean;
  readonly priority: number;
  readonly exclusive: boolean;
  /** Null for a consumer of several queues, which lends credit only to those that report messages. */
  readonly credit: Credit | null;
}

export type DurableDefinition = Omit<SubscriptionRecord, 'id'>;

/** Each request with its fields and the value of its reply. */
interface RequestTypes extends AdminRequestTypes {
  // To a queue, a topic or the scheduler.
  /** `transaction` is 0 outside one. One that `isAbandoned` is only counted. */
  send: [
    { messages: readonly Message[]; reach: DeliveryScope; transaction: number; sender: Sender; isAbandoned?: true },
    null,
  ];
  /** Stores what a commit would do, under the number of an XA branch. */
  prepare: [
    { branch: number; transaction: number; atomicGroup: AtomicGroup; acknowledged: readonly AcknowledgedTags[] },
    null,
  ];
  commit: [{ transaction: number; atomicGroup: AtomicGroup | null; acknowledged: readonly AcknowledgedTags[] }, null];
  /** Takes in the broker's own messages, such as dead letters, which are never held back. */
  enqueueInternal: [{ messages: readonly Message[]; reach: DeliveryScope; atomicGroup: AtomicGroup | null }, null];

  // To a queue or a topic. It is `unused` without consumers, and `idle` if it also has no message in any state.
  retire: [{ when: 'now' | 'unused' | 'idle' }, null];
  isIdle: [object, boolean];

  // To the scheduler.
  manageJobs: [{ order: JobCommand }, null];
  /** When a message for there last asked for a delay while the scheduler was off. */
  findIgnoredDelay: [{ destination: Destination }, number | null];

  // To a queue or a subscription queue.
  consume: [QueueConsumerOptions, null];
  /** Uses the credit now and gives up the rest. The reply says whether more messages may be waiting. */
  drain: [{ credit: Credit }, boolean];
  /** Answered once all earlier acknowledgements are synced. */
  barrier: [object, null];
  countWaiting: [object, number];
  /** Returns all that the consumer has, but for what its transactions hold. `attempts` is tag, count, tag, count. */
  cancel: [{ attempts: readonly number[]; held: TagRanges }, null];

  // To a topic.
  subscribe: [{ retroactive: boolean }, null];
  unsubscribe: [object, null];
  /** From a subscriber that has lost these. Answered when the dead letters that they lacked have been stored. */
  deadLetter: [{ messages: readonly Message[]; death: DeadLetterCause }, null];
  addSubscriptionQueue: [{ subscriptionQueue: SubscriptionQueuePlan }, null];
  dropSubscriptionQueue: [{ subscriptionQueue: Address }, null];

  // To a shard agent.
  host: [{ destinations: readonly { route: Route; contents: StoredContents }[] }, null];
  updateRoutes: [{ added: readonly Route[]; removed: readonly Route[] }, null];
  /** Takes a route out of use, unless this shard's clients have used it after `unusedSince`. */
  suspendRoute: [{ route: Route; unusedSince: number }, null];
  restoreRoute: [{ route: Route }, null];
  /** An empty list of patterns ends the listening. The listener 0 stands for all durable subscriptions. */
  setListener: [{ listener: Address; patterns: readonly Destination[] }, null];
  shardStats: [{ routes: readonly Route[] }, ShardStats];
  publish: [{ topic: Address; messages: readonly Message[]; rotate: boolean }, null];

  // To the registry.
  register: [{ clientId: string; connectionId: string; reconnect: boolean; principal: Principal | null }, null];
  unregister: [{ clientId: string; connectionId: string }, null];
  /** `refusal` is the answer if it does not exist, for a client that may use it but not make it. */
  create: [{ destination: Destination; maker?: DestinationCreator; refusal?: Failure | null }, null];
  delete: [{ destination: Destination; owner: string }, null];
  watch: [{ patterns: readonly Destination[] }, readonly Route[]];
  unwatch: [object, null];
  /** The reply lists the subscription's subscription queues. */
  activate: [{ definition: DurableDefinition; retroactive: boolean }, readonly Address[]];
  deactivate: [{ clientId: string; name: string }, null];
  deleteSubscription: [{ clientId: string; name: string; byClient?: true }, null];

  /** The reply says whether the branch is prepared already, in which case the connection has not joined it. */
  enlist: [{ xid: string }, boolean];
  /** The connection has begun to work in the branch. The reply comes once that is on disk. */
  recordWork: [{ xid: string; firstStep: string | null }, null];
  /** The reply says whether the branch had done nothing. */
  advanceBranch: [{ xid: string; step: XaOperation }, boolean];
  listBranches: [object, readonly string[]];

  // To a connection that is part of an XA branch.
  /** Ends its work in the branch. */
  seal: [{ xid: string }, readonly TransactionPart[]];
  leaveBranch: [{ xid: string; isCommitted: boolean }, null];

  // To a consumer.
  attachSource: [{ address: Address; pushes: boolean }, null];

  // To the store. A unit that is not urgent may wait a few milliseconds for company.
  catalog: [object, Catalog];
  /** If it `hasPieces`, the reply only asks for the first. */
  write: [{ unit: WriteBatch; urgent: boolean; atomicGroup: AtomicGroup | null; hasPieces?: true }, WriteBatchResult];
  /** Its `append`s or `addBranchPart` join the write. The reply asks for the next, or gives the outcome of the whole. */
  writePiece: [{ unit: WriteBatch; isLast: boolean }, WriteBatchResult];
  read: [{ page: PageRequest }, Page];
  /** Answered after the units that were whole before it arrived, urgent or not. A `read` does not wait for them. */
  readJobs: [{ jobs: JobRequest }, JobPage];

  // To the overflow files.
  readSpool: [{ page: SpoolRequest }, SpoolPage];
  removeSpilled: [{ spool: SpoolId; positions: readonly number[] }, null];
}

/** Each notice with its fields. A notice has no reply. */
interface Notices {
  // To the scheduler, while it is off.
  delayIgnored: { destinations: readonly Destination[] };

  // To a queue or a topic.
  rollback: { transaction: number };
  dropBlocked: { connection: Address };

  // To a queue or a subscription queue.
  settle: { consumer: Address; tags: TagRanges; credit: Credit | null };
  /** `cause` is null for messages that expired at the client. */
  reject: { consumer: Address; tags: TagRanges; cause: string | null };
  /** Returns what a transaction held for a consumer that has gone. */
  returnMessages: AcknowledgedTags;

  // To a subscription queue, from its topic. A message that is not stored has position 0, or -1 if it was a resend.
  // A retroactive replay has no positions at all. `run` sums the messages up, if they make one.
  arrived: { messages: readonly Message[]; positions: readonly number[]; run: StoredRange | null };

  // To a topic, from a shard agent.
  usage: { shard: number; bytes: number };

  // To a shard agent. `isLimited`: the topic has a memory limit, and has to be told what the shard holds of its messages.
  attach: { topic: Address; consumer: Address; messages: readonly Message[]; isLimited: boolean };
  detach: { topic: Address; consumer: Address };
  /** Another shard may use it before this one has its route. */
  destinationPending: { destination: Destination };

  // To the registry. `key` is a number that nothing else has.
  clientAdded: { key: number; subject: ConnectionPayload | ConsumerPayload | ProducerPayload };
  clientRemoved: { key: number };
  /** The connection has closed, and has rolled back its work in the branch. */
  branchConnectionClosed: { xid: string; connection: Address };

  // To a consumer. `redeliveries` leaves off the zeros at its end; `groupStarts` has indexes into `messages`.
  deliver: {
    source: Address;
    messages: readonly Message[];
    redeliveries: readonly number[];
    groupStarts: readonly number[];
  };
  available: { source: Address };
  slowConsumer: { topic: Destination };
  browsed: { source: Address };
  published: { topic: Address; messages: readonly Message[] };

  // To a connection.
  sendBlocked: { token: number };
  evict: { reason: string };

  // To the overflow files.
  spill: { spool: SpoolId; spilled: SpilledMessages };
  dropSpool: { spool: SpoolId };

  // To the store, in the name of an actor that has gone: its part of a joint unit is empty, or fails the whole.
  skipGroupPart: { atomicGroup: AtomicGroup; failure: Failure | null };
}

export type RequestKind = keyof RequestTypes;
export type RequestBody<K extends RequestKind> = { readonly kind: K } & Readonly<RequestTypes[K][0]>;
export type ReplyValue<K extends RequestKind> = RequestTypes[K][1];

export interface ReplyAddress {
  readonly from: Address;
  readonly token: number;
}

export type Request<K extends RequestKind = RequestKind> = { [Kind in K]: RequestBody<Kind> & ReplyAddress }[K];

export type Notice<K extends keyof Notices = keyof Notices> = {
  [Kind in K]: { readonly kind: Kind } & Readonly<Notices[Kind]>;
}[K];

export type Outcome<Value> = { readonly failure: null; readonly value: Value } | { readonly failure: Failure };

export type Reply = { readonly kind: 'reply'; readonly token: number } & Outcome<unknown>;

export type IncomingMail = Request | Notice;
export type Mail = IncomingMail | Reply;
