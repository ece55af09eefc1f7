import type { Message } from '../../model/message.js';
import type { Address } from '../system/address.js';
import type { Context } from '../system/context.js';
import { DeadLetterAudit } from './audit.js';
import { DeadLetterCredit } from './credit.js';
import { DeadLetterRoom } from './room.js';

/** What all who make dead letters on one shard share. */
export class DeadLetterServices {
  readonly audit = new DeadLetterAudit();
  readonly credit: DeadLetterCredit;
  readonly room: DeadLetterRoom;
  /** The messages that a subscriber of this shard has offered to their topic already, which the others need not. */
  readonly offered = new WeakSet<Message>();
  /** Topics whose subscribers have lost messages in this turn. Their producers wait for the dead letters. */
  readonly losingTopics = new Set<Address>();

  constructor(context: Context) {
    this.credit = new DeadLetterCredit(context.limits, context.shardCount, (waiter) => context.flushLater(waiter));
    this.room = new DeadLetterRoom(context);
  }
}
