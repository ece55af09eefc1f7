import type { Destination } from '../destination/destination.js';
import type { Envelope } from '../message/envelope.js';
import type {
  ConnectionView,
  DeadLetterGroup,
  DestinationView,
  Diagnosis,
  JobView,
  MessageView,
  Overview,
  PageOf,
  ProducerView,
  SubscriptionView,
} from './views.js';

export const MAX_PAGE_ITEMS = 1000;

/** Each answer of the API has its broker's name in this header, percent-encoded. */
export const BROKER_HEADER = 'millrace-broker';

/** A message has to pass all the tests that are given. */
export interface MessageFilter {
  readonly selector?: string;
  readonly ids?: readonly string[];
  readonly handles?: readonly string[];
  /** As in a `DeadLetterGroup`. */
  readonly cause?: string;
  readonly origin?: Destination;
}

/** Several messages or jobs can have one id, but a handle never names another. */
export type WithHandle<View> = View & { readonly handle: string };

export interface Paging {
  readonly after?: string;
  /** From 1 to `MAX_PAGE_ITEMS`. */
  readonly limit: number;
  /** Each body is cut to about this much. */
  readonly bodyBytes: number;
}

/** How a purge, a move or a retry has fared. All that it counts is synced. */
export interface BulkOperationResult {
  readonly examined: number;
  readonly changed: number;
  /** They passed the filter, but stay: nothing would keep them where they were to go, or they are no dead letters. */
  readonly skipped: number;
}

export interface MessageCount {
  readonly count: number;
  /** For a `BulkOperation`. */
  readonly asOf: string;
}

export interface SendResult {
  readonly id: string;
  /** False if there was no queue or subscriber to send it to. Selectors are not considered. */
  readonly hasRecipient: boolean;
}

/**
 * Work on a queue's messages. It covers what waited when it began, and leaves those that consumers have. It is refused
 * if an id fits several messages, or if it names some by id or handle and none of them waits.
 */
export interface BulkOperation {
  readonly filter?: MessageFilter;
  /** From a count of this queue. What has arrived since is left alone. */
  readonly asOf?: string;
  /** A message may leave for a connected subscriber or a temporary queue, though those could lose it. */
  readonly nonDurable?: boolean;
  /** It ends after changing this many. */
  readonly limit?: number;
  /** Stops it between two steps. What was done stays done. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (soFar: BulkOperationResult) => void;
}

/** The broker gives it its id and times. */
export type NewMessage = Omit<Envelope, 'producerId' | 'sequence' | 'timestamp' | 'brokerInTime'>;

/**
 * What an operator can see and do. A method rejects with a RefusedError for what the caller can put right:
 * `destination-missing`, `selector-invalid`, `subscription-in-use` and the like. While the workers restart, it is `gone`.
 */
export interface Administration {
  /** Its cost grows with the number of destinations, but far less than that of `destinations`. */
  overview(): Promise<Overview>;
  /** In no particular order. The views are made as they are read, so a reader that keeps none takes little memory. */
  destinations(): Promise<Iterable<DestinationView>>;
  destination(destination: Destination): Promise<DestinationView>;
  diagnose(destination: Destination): Promise<Diagnosis>;
  /** All, or those whose names or patterns match the destination. */
  subscriptions(destination?: Destination): Promise<SubscriptionView[]>;
  producers(destination?: Destination): Promise<ProducerView[]>;
  connections(): Promise<ConnectionView[]>;
  /** By due time. */
  jobs(paging: Paging): Promise<PageOf<WithHandle<JobView>> & { readonly total: number }>;
  /** In the order in which they would be served. */
  messages(queue: Destination, filter: MessageFilter, paging: Paging): Promise<PageOf<WithHandle<MessageView>>>;
  /** Of those that wait. */
  countMessages(queue: Destination, filter: MessageFilter, signal?: AbortSignal): Promise<MessageCount>;
  /** The largest first. `isComplete` is false if the queue was too deep, or the causes too many, to count them all. */
  deadLetterGroups(queue: Destination): Promise<{ groups: DeadLetterGroup[]; isComplete: boolean }>;

  /** As a client's send, but refused rather than kept waiting if there is no room. */
  send(message: NewMessage): Promise<SendResult>;
  purge(queue: Destination, bulkOperation: BulkOperation): Promise<BulkOperationResult>;
  /** These two are atomic for each message, which leaves only if something keeps it. */
  move(queue: Destination, to: Destination, bulkOperation: BulkOperation): Promise<BulkOperationResult>;
  retry(queue: Destination, bulkOperation: BulkOperation): Promise<BulkOperationResult>;
  createDestination(destination: Destination): Promise<void>;
  /** With all its messages. Refused while it has consumers or durable subscriptions, or over `maxMessages`. */
  deleteDestination(destination: Destination, maxMessages?: number): Promise<void>;
  deleteSubscription(clientId: string, name: string, maxMessages?: number): Promise<void>;
  /** By its handle, or by an id that no other job has. */
  deleteJob(name: string): Promise<void>;
  /** Resolves to whether there was one with that id. */
  closeConnection(id: string): Promise<boolean>;
}
