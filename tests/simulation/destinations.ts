// The destinations of a run, and the targets of a send to each. This file shares no code with the broker's routing.
import type { Destination } from '../../model/destination/destination.js';

export const QUEUES = ['queue://Q.a', 'queue://Q.b', 'queue://Q.c'] as const;
export const TOPICS = ['topic://T.a', 'topic://T.b'] as const;
/** Clients delete these queues, and so does the broker when they are inactive. */
export const DELETABLE_QUEUES = ['queue://X.a', 'queue://X.b'] as const;
/** Forwards every message to Q.a and T.a, and red messages to Q.b too. */
export const COMPOSITE_QUEUE = 'queue://Forwarder';
export const VIRTUAL_TOPIC = 'topic://VirtualTopic.v';
/** The configuration declares the first queue. The second is created by its first consumer. */
export const CONFIGURED_CONSUMER_QUEUE = 'queue://Consumer.standing.VirtualTopic.v';
export const LATE_CONSUMER_QUEUE = 'queue://Consumer.late.VirtualTopic.v';
export const SHARED_DLQ = 'queue://ActiveMQ.DLQ';

export const RED_SELECTOR = "colour = 'red'";

/** A queue, a durable subscription's queue on one topic, `SCHEDULER` or `REDELIVERY_JOB`. */
export type MessageLocation = string;
export const SCHEDULER: MessageLocation = 'the scheduler';
/** Where the `redeliveryPlugin` keeps a poisoned message until its next try. */
export const REDELIVERY_JOB: MessageLocation = 'a job for another try';

export function subscriptionQueue(subscription: string, topic: string): MessageLocation {
  return `${subscription} of ${topic}`;
}

export function isTopic(name: string) {
  return name.startsWith('topic://');
}

export function isDeadLetterQueue(location: MessageLocation) {
  return location === SHARED_DLQ || location.startsWith('queue://DLQ.');
}

/** Messages are moved only between a queue and this target, so a message's location always identifies its home. */
export function moveTargetOf(queue: MessageLocation): Destination {
  return `queue://Siding.${queue.slice('queue://'.length)}`;
}

export function homeOf(location: MessageLocation): MessageLocation {
  return location.replace('queue://Siding.', 'queue://');
}

/** The simulation's patterns have a single wildcard, at the end. */
export function matches(pattern: string, name: string) {
  return pattern === name || (/[*>]$/.test(pattern) && name.startsWith(pattern.slice(0, -1)));
}

export function targetsOf(names: readonly Destination[], isRed: boolean) {
  const targets = names.flatMap((name): Destination[] => {
    if (name === COMPOSITE_QUEUE) return isRed ? [QUEUES[0], QUEUES[1], TOPICS[0]] : [QUEUES[0], TOPICS[0]];
    return name === VIRTUAL_TOPIC ? [name, CONFIGURED_CONSUMER_QUEUE] : [name];
  });
  return [...new Set(targets)];
}
