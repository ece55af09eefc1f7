import { isQueue, isTemporary, type Destination } from '../../model/destination/destination.js';
import type { Message } from '../../model/message/message.js';
import { compileSelector, type Selector } from '../../model/selector/selector.js';
import type { StoreId } from '../../model/store/store-operations.js';
import type { RoutedMessage } from '../routing/forwarding.js';
import type { Actor } from '../system/actor.js';
import { findConsumers, findDurableSubscriptions, type Recipient } from './recipients.js';
import type { RoutingContext } from '../routing/routing-context.js';

/** Finding a destination's recipients counts as this many simple comparisons. */
const LOOKUP_COST = 32;

/**
 * Works out whether anything would keep a message that an operator sends on. It asks about a destination once, so it is
 * for one short stretch of work. A subscription that is deleted within that takes its messages along, as at any time.
 */
export class RetentionCheck {
  private readonly durables = new Map<Destination, readonly Recipient[]>();
  private readonly consumers = new Map<Destination, readonly Recipient[]>();
  private readonly selectors = new Map<string, Selector | null>();
  private spent = 0;

  /** With `acceptsNonDurable`, it is enough that a connected subscriber or a temporary queue gets the message. */
  constructor(
    private readonly actor: Actor<RoutingContext>,
    private readonly acceptsNonDurable: boolean,
  ) {}

  /** What its work has cost since the last call, as for a selector. */
  takeCost(): number {
    const { spent } = this;
    this.spent = 0;
    return spent;
  }

  /** Returns whether these copies can be judged. If not, it asks for some of what it lacks, and then calls `answered`. */
  prepareFor(copies: readonly RoutedMessage[], answered: () => void): boolean {
    for (const { message, reach } of copies) {
      const { destination } = message.envelope;
      const isTopic = !isQueue(destination);
      const lacksDurables = isTopic && !isTemporary(destination) && !this.durables.has(destination);
      const needsConsumers = isTopic ? this.suffices('nonPersistent', message) : reach === 'selected';
      if (!lacksDurables && (!needsConsumers || this.consumers.has(destination))) continue;
      this.spent += LOOKUP_COST;
      (lacksDurables ? findDurableSubscriptions : findConsumers)(this.actor, destination, (recipients) => {
        (lacksDurables ? this.durables : this.consumers).set(destination, recipients);
        answered();
      });
      return false;
    }
    return true;
  }

  /** Null if the topic has no such durable subscription, or two whose names read the same. */
  subscriptionQueueOf(topic: Destination, subscription: string): StoreId | null {
    const all = this.durables.get(topic) ?? [];
    this.spent += all.length / LOOKUP_COST;
    const [only, second] = all.filter(({ subscriptionQueue }) => subscriptionQueue?.subscription === subscription);
    return second ? null : (only?.subscriptionQueue?.id ?? null);
  }

  /** The copies to hand over, or none if none of them would be kept. */
  retainedCopies(copies: readonly RoutedMessage[]): readonly RoutedMessage[] {
    // A `selectorAware` queue is not asked again: its consumer may have left by the time that the message arrives.
    const wanted = copies.flatMap((copy): RoutedMessage[] => {
      if (copy.reach !== 'selected') return [copy];
      return this.hasRetainingRecipient(copy.message) ? [{ ...copy, reach: 'all' }] : [];
    });
    return wanted.some((copy) => this.isRetained(copy)) ? wanted : [];
  }

  private isRetained({ message, reach }: RoutedMessage): boolean {
    const { destination } = message.envelope;
    if (!isQueue(destination)) return typeof reach === 'number' || this.hasRetainingRecipient(message);
    if (!isTemporary(destination)) return true;
    return this.actor.context.routes.has(destination) && this.suffices('nonPersistent', message);
  }

  private hasRetainingRecipient(message: Message): boolean {
    const { destination } = message.envelope;
    const retains = ({ keeps, selector }: Recipient): boolean => {
      this.spent++;
      return this.suffices(keeps, message) && (selector === null || this.selects(selector, message));
    };
    return [this.durables, this.consumers].some((known) => known.get(destination)?.some(retains));
  }

  private suffices(keeps: Recipient['keeps'], { persistent }: Message): boolean {
    switch (keeps) {
      case 'all':
        return true;
      case 'persistent':
        return persistent;
      case 'nonPersistent':
        return !persistent || this.acceptsNonDurable;
      case 'none':
        return this.acceptsNonDurable;
    }
  }

  private selects(text: string, message: Message): boolean {
    // Its consumer has compiled the same text, so this cannot fail.
    if (!this.selectors.has(text)) this.selectors.set(text, compileSelector(text));
    const selector = this.selectors.get(text);
    const matches = selector?.matches(message, 0) ?? true;
    this.spent += selector?.cost ?? 0;
    return matches;
  }
}
