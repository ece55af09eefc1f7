import type { Message } from '../../model/message/message.js';
import type { Address } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { Steps } from '../system/pacer.js';
import type { DeliveryMail } from '../consumer/delivery-mail.js';

/** Beside the mail to a subscriber, this many messages or bytes cost the pacer as much again. */
const MESSAGES_PER_COST = 16;
const BYTES_PER_COST = 32 * 1024;

interface Publication {
  readonly messages: readonly Message[];
  readonly handed: () => void;
}

/**
 * One topic's subscribers on one shard. A large audience is served over several turns, and what is published meanwhile
 * goes round together in the next pass.
 */
export class TopicFanout {
  /** In the order in which they are served, each with the number of messages that were published before it joined. */
  private readonly members = new Map<Address<DeliveryMail>, number>();
  private published = 0;
  /** Null unless a pass is under way. */
  private waiting: Publication[] | null = null;

  constructor(
    private readonly context: Context,
    private readonly topic: Address,
  ) {}

  get size(): number {
    return this.members.size;
  }

  add(consumer: Address<DeliveryMail>): void {
    if (!this.members.has(consumer)) this.members.set(consumer, this.published);
  }

  remove(consumer: Address<DeliveryMail>): void {
    this.members.delete(consumer);
  }

  /** With `rotate`, each message goes first to another member. `handed` is called when all have been sent theirs. */
  publish(messages: readonly Message[], rotate: boolean, handed: () => void): void {
    const { pacer } = this.context;
    const first = this.published;
    this.published += messages.length;
    if (this.waiting !== null) {
      this.waiting.push({ messages, handed });
    } else if (!rotate && pacer.isSmall(this.members.size)) {
      for (const consumer of this.members.keys()) this.sendTo(consumer, messages);
      handed();
    } else {
      this.waiting = [{ messages, handed }];
      pacer.run(this.serve(first, rotate));
    }
  }

  sendTo(consumer: Address<DeliveryMail>, messages: readonly Message[]): void {
    if (messages.length > 0) this.context.send(consumer, { kind: 'published', topic: this.topic, messages });
  }

  private *serve(first: number, rotate: boolean): Steps {
    for (let next = first; this.waiting?.length;) {
      const publications = this.waiting.splice(0);
      const all = publications.flatMap(({ messages }) => messages);
      for (const messages of rotate ? all.map((message) => [message]) : [all]) {
        yield* this.pass(messages, next);
        next += messages.length;
        if (rotate) this.rotate();
      }
      for (const { handed } of publications) handed();
    }
    this.waiting = null;
  }

  private *pass(messages: readonly Message[], first: number): Steps {
    const bytes = messages.reduce((sum, { size }) => sum + size, 0);
    const cost = 1 + messages.length / MESSAGES_PER_COST + bytes / BYTES_PER_COST;
    for (const [consumer, joinedAt] of this.members) {
      this.sendTo(consumer, joinedAt > first ? messages.slice(joinedAt - first) : messages);
      yield cost;
    }
  }

  private rotate(): void {
    const [head] = this.members;
    if (head !== undefined && this.members.delete(head[0])) this.members.set(...head);
  }
}
