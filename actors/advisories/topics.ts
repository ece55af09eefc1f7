import { isQueue, kindOf, nameOf, type Destination, type DestinationKind } from '../../model/destination.js';

const PREFIX = 'topic://ActiveMQ.Advisory.';

export const ALL_ADVISORIES: Destination = `${PREFIX}>`;
export const CONNECTIONS: Destination = `${PREFIX}Connection`;
export const ANONYMOUS_PRODUCERS: Destination = `${PREFIX}Producer.Anonymous`;

const TOPICS_BY_KIND: Readonly<Record<DestinationKind, Destination>> = {
  queue: `${PREFIX}Queue`,
  topic: `${PREFIX}Topic`,
  'temp-queue': `${PREFIX}TempQueue`,
  'temp-topic': `${PREFIX}TempTopic`,
};

/** Clients learn here which destinations exist. Each shard serves these topics from its routing table. */
export const DESTINATION_TOPICS: readonly Destination[] = Object.values(TOPICS_BY_KIND);

/** The events that have a topic for each destination. */
export type DestinationEvent =
  | 'Consumer'
  | 'Producer'
  | 'Expired'
  | 'MessageDLQd'
  | 'MessageDelivered'
  | 'MessageConsumed'
  | 'MessageDiscarded'
  | 'SlowConsumer'
  | 'FastProducer'
  | 'FULL'
  | 'NoConsumer';

export function isAdvisory(destination: Destination): boolean {
  return destination.startsWith(PREFIX);
}

/** Every Java connection has a consumer of these, by no wish of its application, so an operator is not shown it. */
export function isHousekeeping(destinations: readonly Destination[]): boolean {
  return destinations.every((name) => name === TOPICS_BY_KIND['temp-queue'] || name === TOPICS_BY_KIND['temp-topic']);
}

/** Where this destination's coming and going is told. */
export function topicListing(destination: Destination): Destination {
  return TOPICS_BY_KIND[kindOf(destination)];
}

export function topicFor(event: DestinationEvent, destination: Destination): Destination {
  return `${PREFIX}${event}.${isQueue(destination) ? 'Queue' : 'Topic'}.${nameOf(destination)}`;
}
