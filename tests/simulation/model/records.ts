// What the model remembers. A *moment* is a count of events, which orders them; a *time* is the virtual clock's.
import type { Destination } from '../../../model/destination/destination.js';
import type { MessageLocation } from '../destinations.js';

export interface SendSpec {
  readonly number: number;
  readonly clientId: string;
  readonly connectionId: string;
  readonly producerId: string;
  /** The queues and topics that it is to reach, once it has been forwarded. */
  readonly targets: readonly Destination[];
  readonly persistent: boolean;
  readonly priority: number;
  readonly isRed: boolean;
  readonly group: string | null;
  readonly bodyBytes: number;
  /** Infinity for never. */
  readonly expiresAt: number;
  readonly schedule: { readonly delay: number; readonly repeat: number } | null;
  readonly transaction: Transaction | null;
}

/** A client's send, or one firing of a scheduled one. */
export class SentMessage {
  /** `doubtful`: it has ended, and any of its copies may or may not exist. */
  state: 'pending' | 'accepted' | 'refused' | 'doubtful' = 'pending';
  acceptedAt = Infinity;
  /** In a transaction: the commit is sure to include it. */
  isAdmitted = false;
  wasResent = false;
  /** By their homes. */
  readonly copies = new Map<MessageLocation, MessageCopy>();
  readonly firings: SentMessage[] = [];
  isCancelled = false;
  /** The topics in which it has expired or been evicted, each with the moment when the disk got its dead letter. */
  readonly deadLetteredAt = new Map<MessageLocation, number>();
  /** Null for a repeating job's firing that has not been seen: the broker makes up its id. */
  id: string | null;

  constructor(
    readonly spec: SendSpec,
    readonly sentAt: number,
    readonly time: number,
    readonly isFiring = false,
  ) {
    this.id = isFiring && spec.schedule?.repeat !== 0 ? null : `${spec.producerId}:${spec.number}`;
  }

  get name() {
    return `m${this.spec.number}`;
  }

  get isJob() {
    return this.spec.schedule !== null && !this.isFiring;
  }

  get transaction() {
    return this.isFiring ? null : this.spec.transaction;
  }
}

/** A consumer, as far as others have to know. */
export interface ConsumerState {
  readonly name: string;
  /** It, or its connection, has been told to close, so what it has may go to another at any moment. */
  readonly isClosing: boolean;
}

/** One message for one queue or durable subscription, its `home`, wherever it has got to since. */
export class MessageCopy {
  location: MessageLocation;
  /** The last moment at which it was known to be there. */
  locatedAt: number;
  /** Where it goes back to from a dead letter queue, and from a job for another try. */
  cameFrom: MessageLocation;
  failedIn: MessageLocation;
  moves = 0;
  expiresAt: number;
  isStored = false;
  wasStored = false;
  isGone = false;
  wasDelivered = false;
  /** The last moment at which it moved, was delivered or was given back. */
  lastChangedAt = 0;
  holder: ConsumerState | null = null;
  ack: AckRecord | null = null;
  mustBeMarkedRedelivered = false;

  constructor(
    readonly sent: SentMessage,
    readonly home: MessageLocation,
    /** False if its subscription was still being made, so that it may never exist. */
    readonly isRequired: boolean,
    public isPersistent: boolean,
  ) {
    this.location = this.cameFrom = this.failedIn = home;
    this.locatedAt = sent.sentAt;
    this.expiresAt = sent.spec.expiresAt;
  }

  get name() {
    return `${this.sent.name} in ${this.location}`;
  }

  /** It is known to have entered its home. */
  get hasEntered() {
    return this.wasStored || this.wasDelivered || (this.isRequired && this.sent.state === 'accepted');
  }

  /** Only a crash could undo its acknowledgement. */
  get isAcknowledged() {
    return this.ack !== null && (this.ack.transaction === null || this.ack.transaction.committed === true);
  }
}

export type AckOutcome = 'consumed' | 'poisoned' | 'expired';

/** A delivery that its client has yet to acknowledge. */
export interface Delivery {
  readonly dispatch: number;
  /** Null where the broker keeps nothing for the client: a topic's message, or a browser's. */
  readonly location: MessageLocation | null;
  /** Null then too, and for a topic's dead letter that is no durable subscription's. */
  readonly copy: MessageCopy | null;
  readonly isStored: boolean;
}

/** An acknowledgement of one message. */
export interface AckRecord {
  readonly delivery: Delivery;
  readonly verdict: AckOutcome;
  readonly transaction: Transaction | null;
  /** The copy's, when it was made. */
  readonly moves: number;
}

/** A local transaction or an XA branch. All evidence of its outcome has to agree. */
export class Transaction {
  committed: boolean | undefined;
  evidence = '';
  /** Its commit has been asked for. */
  mayCommit = false;
  /** It has been ended, or has lost a connection, and is not prepared. */
  mayFail = false;
  mayPrepare = false;
  isPrepared = false;
  readonly sends: SentMessage[] = [];
  acks: AckRecord[] = [];

  constructor(readonly name: string) {}
}

/** A durable subscription, or a virtual topic's queue. */
export interface Subscription {
  readonly pattern: Destination;
  readonly homeFor: (topic: Destination) => MessageLocation;
  readonly wantsRed: boolean;
  /** The client id whose own messages it leaves out. */
  readonly noLocalClientId: string | null;
  confirmedAt: number;
}

/** A purge, a move, a retry or a deletion: work that takes messages without a consumer. */
export interface BulkOperation {
  readonly action: 'purge' | 'move' | 'retry' | 'delete';
  readonly concerns: (location: MessageLocation) => boolean;
  readonly selects: (copy: MessageCopy) => boolean;
  readonly to: MessageLocation | null;
  endedAt: number;
}

/** What has left one place since the broker started. */
export class ExpectedCounters {
  depthAtStart = 0;
  dequeued = 0;
  poisoned = 0;
  purged = 0;
  /** How many that may expire have come here. */
  expirable = 0;
  /** A chore has failed, and so has not said what it did. */
  isInexact = false;
}
