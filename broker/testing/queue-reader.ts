import { Actor } from '../../actors/system/actor.js';
import type { Address } from '../../actors/system/address.js';
import type { Context } from '../../actors/system/context.js';
import type { Credit, IncomingMail } from '../../actors/system/mail.js';
import type { Message } from '../../model/message/message.js';

export interface QueuedMessage {
  readonly message: Message;
  readonly redeliveries: number;
}

const ENDLESS_CREDIT: Credit = { lastTag: Number.MAX_SAFE_INTEGER, bytes: Number.MAX_SAFE_INTEGER };

/** Browses one queue from end to end. Having no connection, it needs no rights and causes no advisories. */
export class QueueReader extends Actor {
  readonly seen: QueuedMessage[] = [];

  constructor(
    context: Context,
    private readonly queue: Address,
  ) {
    super(context, context.newAddress());
  }

  start(): void {
    this.context.spawn(this);
    const browser = { selector: null, browser: true, priority: 0, exclusive: false, credit: ENDLESS_CREDIT };
    this.request(this.queue, { kind: 'consume', ...browser }, (failure) => {
      if (failure) this.context.retire(this);
    });
  }

  receive(mail: IncomingMail): void {
    switch (mail.kind) {
      case 'deliver':
        for (const [index, message] of mail.messages.entries()) {
          this.seen.push({ message, redeliveries: mail.redeliveries[index] ?? 0 });
        }
        return;
      case 'browsed':
        this.request(this.queue, { kind: 'cancel', attempts: [], held: [] }, () => {});
        return this.context.retire(this);
      default:
        return this.unexpected(mail);
    }
  }
}
