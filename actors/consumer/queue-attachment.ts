import type { Address } from '../system/address.js';
import type { BaseQueueMail } from '../destination/queue-mail.js';

/** A queue or a subscription queue, as one of its consumers sees it. */
export class QueueAttachment {
  /** The tag of the last message received, and the total size of all so far. */
  lastTag = 0;
  bytes = 0;
  /** The same as of the last time that the socket had taken everything. */
  flushedTag = 0;
  flushedBytes = 0;
  /** Tag ranges that it has yet to be told are consumed. */
  consumed: number[] = [];
  isBrowsed = false;

  constructor(readonly address: Address<BaseQueueMail>) {}
}
