import type { Destination } from '../../model/destination/destination.js';
import type { Message } from '../../model/message/message.js';
import { TopicFanout } from '../routing/topic-fanout.js';
import type { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import { inPages, PAGE_ITEMS } from '../system/pages.js';
import { createAdvisory } from './advisory.js';
import { isAdvisory, destinationAdvisoryTopic } from './topics.js';
import type { DeliveryMail } from '../consumer/delivery-mail.js';
import type { Route } from '../routing/route.js';
import { gather, type Done } from '../system/done.js';
import type { AdvisoryContext } from './advisory-context.js';

type Change = 'added' | 'removed';

/** What one advisory topic tells of, and to whom. */
interface Listing {
  readonly routes: Map<Address, Route>;
  readonly fanout: TopicFanout;
}

/**
 * Tells one shard's listeners of destinations as its routing table changes. So by the time that a change is confirmed,
 * every listener has the news; a Java client refuses to reply to a temporary queue that it has not heard of.
 */
export class DestinationAdvisories {
  private readonly listings = new Map<Destination, Listing>();

  constructor(private readonly shardAgent: Actor<AdvisoryContext>) {}

  /** By `done` the consumer has been sent the news of all that exist. */
  listen(consumer: Address<DeliveryMail>, topics: readonly Destination[], done: Done): void {
    gather(topics, (topic, replayed) => this.replay(consumer, topic, replayed), done);
  }

  stopListening(consumer: Address<DeliveryMail>): void {
    for (const { fanout } of this.listings.values()) fanout.remove(consumer);
  }

  announce(change: Change, route: Route, done: Done): void {
    if (isAdvisory(route.destination)) return done(null);
    const { context } = this.shardAgent;
    const topic = destinationAdvisoryTopic(route.destination);
    const { routes, fanout } = this.listingOf(topic);
    if (change === 'added') routes.set(route.address, route);
    else if (!routes.delete(route.address)) return done(null);
    if (context.shard === 0) context.advisories.announceToDurables(topic, () => this.compose(topic, change, route));
    if (fanout.size === 0) done(null);
    else fanout.publish([this.compose(topic, change, route)], false, () => done(null));
  }

  /** A destination that goes before its turn is left out, so that its arrival is never told after its removal. */
  private replay(consumer: Address<DeliveryMail>, topic: Destination, done: Done): void {
    const { routes, fanout } = this.listingOf(topic);
    fanout.add(consumer);
    const sendPage = (page: readonly Route[], sent: Done): void => {
      const present = page.filter(({ address }) => routes.has(address));
      fanout.sendTo(
        consumer,
        present.map((route) => this.compose(topic, 'added', route)),
      );
      sent(null);
    };
    const cost = Math.min(routes.size, PAGE_ITEMS);
    this.shardAgent.context.pacer.gather(inPages([...routes.values()], PAGE_ITEMS), sendPage, done, { cost });
  }

  private listingOf(topic: Destination): Listing {
    const { context, address } = this.shardAgent;
    const listing = this.listings.get(topic) ?? { routes: new Map(), fanout: new TopicFanout(context, address) };
    this.listings.set(topic, listing);
    return listing;
  }

  private compose(topic: Destination, change: Change, { destination, owner }: Route): Message {
    const subject = { about: 'destination', change, destination, connectionId: owner ?? '' } as const;
    return createAdvisory(this.shardAgent.context, topic, subject, {});
  }
}
