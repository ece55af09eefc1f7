import type { AcknowledgedTags, ProducerMail, TransactionMail } from '../destination/enqueue-mail.js';
import type { Address } from '../system/address.js';
import type { TransactionId } from '../system/ids.js';

/** What one connection's transaction has done at one queue, topic or subscription queue, or at the scheduler. */
export interface TransactionPart {
  readonly address: Address<TransactionMail>;
  readonly transaction: TransactionId;
  readonly acknowledged: readonly AcknowledgedTags[];
}

/** Mail to a connection. It gets `seal` and `leaveBranch` as part of an XA branch. */
export interface ConnectionMail extends ProducerMail {
  evict: { reason: string };
  /** Ends its work in the branch. */
  seal: [{ xid: string }, readonly TransactionPart[]];
  leaveBranch: [{ xid: string; isCommitted: boolean }, null];
}
