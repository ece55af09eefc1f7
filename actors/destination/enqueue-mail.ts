import type { Message } from '../../model/message/message.js';
import type { BranchPart } from '../../model/store/branch-operations.js';
import type { StoreId, LaneSummary } from '../../model/store/store-operations.js';
import type { UncommittedSends } from '../admin/admin-mail.js';
import type { DeliveryMail } from '../consumer/delivery-mail.js';
import type { Address } from '../system/address.js';
import type { TransactionId } from '../system/ids.js';
import type { AtomicGroup } from '../system/store-mail.js';

/**
 * Who is to get a message at its destination: `all`; for a queue, nobody unless it is `selected` by a present consumer;
 * for a topic, only its `durable` subscriptions, or only the subscription queue with this id.
 */
export type DeliveryScope = 'all' | 'selected' | 'durable' | StoreId;

/** The connection that messages come from. */
export interface Sender {
  readonly clientId: string;
  readonly connectionId: string;
  /** Whether its client sends again what a broken socket left unanswered: `never`, `might` later, or `does` now. */
  readonly resends: 'never' | 'might' | 'does';
}

/**
 * A queue numbers what it sends each consumer 1, 2, 3 and so on; these numbers are *tags*.
 * They travel as ranges: first, last, first, last.
 */
export type TagRanges = readonly number[];

export interface AcknowledgedTags {
  readonly consumer: Address;
  readonly tags: TagRanges;
}

/** A prepared branch's part, as found in the store. Its held rows have the tags 1, 2, 3 of the consumer `transaction`. */
export interface RecoveredPart extends BranchPart {
  readonly transaction: TransactionId;
}

/** What the store has of a destination or a subscription queue. */
export interface StoredContents {
  readonly lanes: readonly LaneSummary[];
  readonly prepared: readonly RecoveredPart[];
}

export const NO_STORED_CONTENTS: StoredContents = { lanes: [], prepared: [] };

/** The consumer that holds a recovered part's messages. No actor has this address, and nothing is sent to it. */
export function recoveredConsumerOf(transaction: TransactionId): Address<DeliveryMail> {
  // Ids and addresses come from one sequence, so the id is no actor's address.
  return transaction as number as Address<DeliveryMail>;
}

/** Mail to any actor that sends messages. */
export interface ProducerMail {
  sendBlocked: { token: number };
}

/** Mail to any actor at which a transaction does work. */
export interface TransactionMail {
  /** Stores what a commit would do, under the number of an XA branch. */
  prepare: [
    { branch: number; transaction: TransactionId; atomicGroup: AtomicGroup; acknowledged: readonly AcknowledgedTags[] },
    null,
  ];
  commit: [
    { transaction: TransactionId; atomicGroup: AtomicGroup | null; acknowledged: readonly AcknowledgedTags[] },
    null,
  ];
  rollback: { transaction: TransactionId };
}

/** Mail to a queue, a topic or the scheduler. */
export interface EnqueueMail extends TransactionMail {
  /** `transaction` is 0 outside one. One that `isAbandoned` is only counted. */
  send: [
    {
      messages: readonly Message[];
      reach: DeliveryScope;
      transaction: TransactionId;
      sender: Sender;
      isAbandoned?: true;
    },
    null,
    ProducerMail,
  ];
  /** Takes in the broker's own messages, such as dead letters, which are never held back. */
  enqueueInternal: [{ messages: readonly Message[]; reach: DeliveryScope; atomicGroup: AtomicGroup | null }, null];
  dropBlocked: { connection: Address };
}

/** Mail to a queue or a topic. */
export interface DestinationMail extends EnqueueMail {
  /** A destination is `unused` without consumers, and `idle` if it also has no message in any state. */
  retire: [{ when: 'now' | 'unused' | 'idle' }, null];
  isIdle: [object, boolean];
  listUncommitted: [object, readonly UncommittedSends[]];
}
