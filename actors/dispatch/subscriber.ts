import type { Message } from '../../model/message/message.js';
import { compileSelector, type Selector } from '../../model/selector/selector.js';
import { SequenceList } from '../../model/support/sequence-list.js';
import { newCursor, type Cursor, type Entry } from '../backlog/entry.js';
import type { Address } from '../system/address.js';
import type { Notice, Request } from '../system/mail.js';
import type { DeliveryMail } from '../consumer/delivery-mail.js';
import type { Credit, QueueConsumerOptions } from '../destination/queue-mail.js';

/** A consumer or a browser, as a queue sees it. */
export class Subscriber {
  readonly selector: Selector | null;
  readonly priority: number;
  /** It lends credit when told that messages are available, rather than keep some standing. */
  readonly grantsCreditOnDemand: boolean;
  readonly cursor: Cursor = newCursor();
  /** What it has and has not settled, by tag. */
  readonly inFlight = new SequenceList<Entry>();
  readonly groups = new Set<string>();
  /** The dispatcher's count of turns when this one joined or was last served. */
  lastTurn = 0;
  /** The last pass ended before it was clear whether anything waits for it. */
  isSearching = false;
  /** It is not sent what arrived at or after this time. */
  backsOffFrom = Infinity;
  drain: Request<'drain'> | null = null;

  private lastTag = 0;
  private sentBytes = 0;
  private credit: Credit;
  private messages: Message[] = [];
  private redeliveries: number[] = [];
  private groupStarts: number[] = [];

  constructor(
    readonly address: Address<DeliveryMail>,
    subscription: QueueConsumerOptions,
  ) {
    // The consumer has compiled the same text, so this cannot fail.
    this.selector = subscription.selector === null ? null : compileSelector(subscription.selector);
    this.priority = subscription.priority;
    this.grantsCreditOnDemand = subscription.credit === null;
    this.credit = subscription.credit ?? { lastTag: 0, bytes: 0 };
  }

  /** Any bytes at all admit one message, however large. */
  get hasCredit(): boolean {
    return this.lastTag < this.credit.lastTag && this.sentBytes < this.credit.bytes;
  }

  /** What looking at one message costs. */
  get cost(): number {
    return this.selector?.cost ?? 1;
  }

  setCredit(credit: Credit): void {
    this.credit = credit;
  }

  giveUpCredit(): void {
    this.credit = { lastTag: this.lastTag, bytes: this.sentBytes };
  }

  selects({ message, redeliveries }: Entry): boolean {
    return this.selector === null || this.selector.matches(message, redeliveries);
  }

  /** Adds the message to the next batch, and returns its tag. */
  send({ message, redeliveries }: Entry, startsGroup: boolean): number {
    if (redeliveries > 0) {
      while (this.redeliveries.length < this.messages.length) this.redeliveries.push(0);
      this.redeliveries.push(redeliveries);
    }
    if (startsGroup) this.groupStarts.push(this.messages.length);
    this.messages.push(message);
    this.sentBytes += message.size;
    return ++this.lastTag;
  }

  takeBatch(source: Address): Notice<'deliver'> {
    const { messages, redeliveries, groupStarts } = this;
    this.messages = [];
    this.redeliveries = [];
    this.groupStarts = [];
    return { kind: 'deliver', source, messages, redeliveries, groupStarts };
  }
}
