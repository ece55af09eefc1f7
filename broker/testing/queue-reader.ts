import type { DeliveryMail } from '../../actors/consumer/delivery-mail.js';
import type { Credit, QueueMail } from '../../actors/destination/queue-mail.js';
import { Actor } from '../../actors/system/actor.js';
import type { Address } from '../../actors/system/address.js';
import type { Context } from '../../actors/system/context.js';
import type { MailOf } from '../../actors/system/mail.js';
import type { Message } from '../../model/message/message.js';

interface QueuedMessage {
  readonly message: Message;
  readonly redeliveries: number;
}

const UNLIMITED_CREDIT: Credit = { lastTag: Number.MAX_SAFE_INTEGER, bytes: Number.MAX_SAFE_INTEGER };

/** Browses a whole queue. The reader has no connection, so it needs no rights and causes no advisories. */
export class QueueReader extends Actor<Context, DeliveryMail> {
  readonly seen: QueuedMessage[] = [];

  constructor(
    context: Context,
    private readonly queue: Address<QueueMail>,
  ) {
    super(context, context.newAddress());
  }

  start(): void {
    this.context.spawn(this);
    const browser = { selector: null, browser: true, priority: 0, exclusive: false, credit: UNLIMITED_CREDIT };
    this.request(this.queue, { kind: 'consume', ...browser }, (failure) => {
      if (failure) this.context.retire(this);
    });
  }

  receive(mail: MailOf<DeliveryMail>): void {
    switch (mail.kind) {
      case 'deliver':
        for (const [index, message] of mail.messages.entries()) {
          this.seen.push({ message, redeliveries: mail.redeliveries[index] ?? 0 });
        }
        return;
      case 'browsed':
        this.request(this.queue, { kind: 'cancel', attempts: [], held: [] }, () => {});
        return this.context.retire(this);
      // A browser with unlimited credit can ignore this mail.
      case 'available':
      case 'slowConsumer':
      case 'published':
        return;
    }
  }
}
