import { isQueue, type Destination } from '../model/destination.js';
import { NO_HEADERS } from '../model/envelope.js';
import { Message } from '../model/message.js';
import type { Context } from './system/context.js';
import type { Route } from './system/mail.js';

const PREFIX = 'topic://ActiveMQ.Advisory.';
const TEMP_QUEUE_TOPIC: Destination = `${PREFIX}TempQueue`;
const TEMP_TOPIC_TOPIC: Destination = `${PREFIX}TempTopic`;

/** Clients learn here which temporary destinations exist. Each shard serves these topics from its routing table. */
export const TEMPORARY_ADVISORY_TOPICS: readonly Destination[] = [TEMP_QUEUE_TOPIC, TEMP_TOPIC_TOPIC];

export function isAdvisory(destination: Destination): boolean {
  return destination.startsWith(PREFIX);
}

export function advisoryTopicOf(temporary: Destination): Destination {
  return isQueue(temporary) ? TEMP_QUEUE_TOPIC : TEMP_TOPIC_TOPIC;
}

export function temporaryAdvisory(context: Context, change: 'added' | 'removed', route: Route): Message {
  const now = context.now();
  return Message.of({
    destination: advisoryTopicOf(route.destination),
    producerId: `${context.brokerId}:0:0`,
    // Every shard makes its own copy, and all must give it one id.
    sequence: route.address * 2 + (change === 'added' ? 0 : 1),
    persistent: false,
    priority: 0,
    timestamp: now,
    expiration: 0,
    brokerInTime: now,
    properties: ['originBrokerId', context.brokerId, 'originBrokerName', context.settings.brokerName],
    bodyType: 'none',
    compressed: false,
    body: null,
    headers: {
      ...NO_HEADERS,
      type: 'Advisory',
      subject: { about: 'destination', change, destination: route.destination, connectionId: route.owner ?? '' },
    },
  });
}
