import type { Message } from '../../model/message/message.js';
import type { Address } from '../system/address.js';
import { DeadLetterAudit } from './dead-letter-audit.js';
import { DeadLetterCredit } from './dead-letter-credit.js';
import { DeadLetterCapacity } from './dead-letter-capacity.js';
import type { UsageContext } from '../system/usage-context.js';

/** What all who make dead letters on one shard share. */
export class DeadLetterServices {
  readonly audit = new DeadLetterAudit();
  readonly credit: DeadLetterCredit;
  readonly capacity: DeadLetterCapacity;
  /** The messages that a subscriber of this shard has offered to their topic already, which the others need not. */
  readonly offered = new WeakSet<Message>();
  /** Topics whose subscribers have lost messages in this turn. Their producers wait for the dead letters. */
  readonly evictingTopics = new Set<Address>();

  constructor(context: UsageContext) {
    this.credit = new DeadLetterCredit(context.limits, context.shardCount, (waiter) => context.flushLater(waiter));
    this.capacity = new DeadLetterCapacity(context);
  }
}
