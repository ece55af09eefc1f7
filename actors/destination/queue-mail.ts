import type { DeadLetterGroup } from '../../model/admin/views.js';
import type { Message } from '../../model/message/message.js';
import type {
  ScanPosition,
  ScanRequest,
  ScanResult,
  BrowsedMessage,
  BulkAction,
  DispatchAnalysis,
} from '../admin/admin-mail.js';
import type { StoredRange } from '../backlog/entry.js';
import type { DeliveryMail } from '../consumer/delivery-mail.js';
import type { Address } from '../system/address.js';
import type { TagRanges, AcknowledgedTags, TransactionMail, DestinationMail } from './enqueue-mail.js';

/** Running totals, so a later credit replaces an earlier one whatever is in flight between them. */
export interface Credit {
  readonly lastTag: number;
  readonly bytes: number;
}

export interface QueueConsumerOptions {
  readonly selector: string | null;
  readonly browser: boolean;
  readonly priority: number;
  readonly exclusive: boolean;
  /** Null for a consumer of several queues, which lends credit only to those that report messages. */
  readonly credit: Credit | null;
}

/** Mail to a queue or a subscription queue. */
export interface BaseQueueMail extends TransactionMail, Pick<DestinationMail, 'retire' | 'isIdle'> {
  consume: [QueueConsumerOptions, null, DeliveryMail];
  /** Uses the credit now and gives up the rest. The reply says whether more messages may be waiting. */
  drain: [{ credit: Credit }, boolean];
  settle: { consumer: Address; tags: TagRanges; credit: Credit | null };
  /** `cause` is null for messages that expired at the client. */
  reject: { consumer: Address; tags: TagRanges; cause: string | null };
  /** Returns what a transaction held for a consumer that has gone. */
  returnMessages: AcknowledgedTags;
  /** Answered once all earlier acknowledgements are synced. */
  barrier: [object, null];
  /** Returns all that the consumer has, but for what its transactions hold. `attempts` is tag, count, tag, count. */
  cancel: [{ attempts: readonly number[]; held: TagRanges }, null];
  countWaiting: [object, number];
  /** Reads from disk what its report needs for `oldestAt`. */
  findOldest: [object, null];
  analyzeDispatch: [object, DispatchAnalysis];
  readMessages: [ScanRequest & { limit: number }, ScanResult & { seen: readonly BrowsedMessage[] }];
  countDeadLetters: [{ after: ScanPosition | null }, ScanResult & { groups: readonly DeadLetterGroup[] }];
  /** Answered once its changes are synced. */
  bulkAction: [ScanRequest & { task: BulkAction; limit: number }, ScanResult & { changed: number; skipped: number }];
}

/** Mail to a queue. */
export interface QueueMail extends BaseQueueMail, DestinationMail {}

/** Mail to a subscription queue. */
export interface SubscriptionQueueMail extends BaseQueueMail {
  /**
   * From its topic. A message that is not stored has position 0, or -1 if it was a resend.
   * A retroactive replay has no positions at all. `run` sums the messages up, if they make one.
   */
  arrived: { messages: readonly Message[]; positions: readonly number[]; run: StoredRange | null };
}
