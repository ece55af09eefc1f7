import type { BaseQueueMail } from '../destination/queue-mail.js';
import type { Address } from '../system/address.js';

/** A queue or a subscription queue, as one of its consumers sees it. */
export class QueueAttachment {
  /** The tag of the last message received, and the total size of all so far. */
  lastTag = 0;
  bytes = 0;
  /** `lastTag` and `bytes` as they were when the socket last drained. */
  flushedTag = 0;
  flushedBytes = 0;
  /** Ranges of consumed tags that have not been sent to the queue yet. */
  consumed: number[] = [];
  isBrowsed = false;

  constructor(readonly address: Address<BaseQueueMail>) {}
}
