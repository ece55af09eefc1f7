import type { Destination } from '../../model/destination.js';
import type { Message } from '../../model/message.js';
import type { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Route } from '../system/mail.js';
import { advisoryOf } from './advisory.js';
import { isAdvisory, topicListing } from './topics.js';

/**
 * Tells one shard's listeners of destinations as its routing table changes. So by the time that a change is confirmed,
 * every listener has the news; a Java client refuses to reply to a temporary queue that it has not heard of.
 */
export class DestinationNews {
  /** Both by advisory topic. */
  private readonly listeners = new Map<Destination, Set<Address>>();
  private readonly listed = new Map<Destination, Map<Address, Route>>();

  constructor(private readonly steward: Actor) {}

  /** An empty list of topics ends the listening. */
  listen(consumer: Address, topics: readonly Destination[]): void {
    if (topics.length === 0) for (const listeners of this.listeners.values()) listeners.delete(consumer);
    for (const topic of topics) {
      this.listeners.set(topic, (this.listeners.get(topic) ?? new Set<Address>()).add(consumer));
      const existing = [...(this.listed.get(topic)?.values() ?? [])].map((route) =>
        this.compose(topic, 'added', route),
      );
      if (existing.length > 0) this.hand(consumer, existing);
    }
  }

  added(route: Route): void {
    if (isAdvisory(route.destination)) return;
    const topic = topicListing(route.destination);
    this.listed.set(topic, (this.listed.get(topic) ?? new Map<Address, Route>()).set(route.address, route));
    this.spread(topic, 'added', route);
  }

  removed(route: Route): void {
    const topic = topicListing(route.destination);
    if (this.listed.get(topic)?.delete(route.address)) this.spread(topic, 'removed', route);
  }

  private spread(topic: Destination, change: 'added' | 'removed', route: Route): void {
    const { context } = this.steward;
    if (context.shard === 0) context.herald.keep(topic, () => this.compose(topic, change, route));
    const listeners = this.listeners.get(topic);
    if (!listeners?.size) return;
    const messages = [this.compose(topic, change, route)];
    for (const consumer of listeners) this.hand(consumer, messages);
  }

  private compose(topic: Destination, change: 'added' | 'removed', { destination, owner }: Route): Message {
    const subject = { about: 'destination', change, destination, connectionId: owner ?? '' } as const;
    return advisoryOf(this.steward.context, topic, subject, {});
  }

  private hand(consumer: Address, messages: readonly Message[]): void {
    this.steward.context.send(consumer, { kind: 'published', topic: this.steward.address, messages });
  }
}
