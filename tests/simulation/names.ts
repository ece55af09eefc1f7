// The destinations of a run, and where a send to each ends up. It shares no code with the broker's routing.
import type { Destination } from '../../model/destination.js';

export const QUEUES = ['queue://Q.a', 'queue://Q.b', 'queue://Q.c'] as const;
export const TOPICS = ['topic://T.a', 'topic://T.b'] as const;
/** Clients delete these, and the broker does when they are idle. */
export const FLEETING = ['queue://X.a', 'queue://X.b'] as const;
/** Forwards to Q.a and T.a, and what is red to Q.b too. */
export const FORWARDER = 'queue://Forwarder';
export const VIRTUAL_TOPIC = 'topic://VirtualTopic.v';
/** The first is in the configuration. The second exists once somebody has consumed from it. */
export const STANDING_QUEUE = 'queue://Consumer.standing.VirtualTopic.v';
export const LATE_QUEUE = 'queue://Consumer.late.VirtualTopic.v';
export const SHARED_LETTERS = 'queue://ActiveMQ.DLQ';

export const RED = "colour = 'red'";

/** A queue, what one durable subscription has of one topic, or one of the two below. */
export type Place = string;
export const SCHEDULER: Place = 'the scheduler';
/** Where the `redeliveryPlugin` keeps a poisoned message until its next try. */
export const PENALTY_BOX: Place = 'a job for another try';

export function holding(subscription: string, topic: string): Place {
  return `${subscription} of ${topic}`;
}

export function isTopic(name: string) {
  return name.startsWith('topic://');
}

export function isLetterQueue(place: Place) {
  return place === SHARED_LETTERS || place.startsWith('queue://DLQ.');
}

/** An operator moves messages only between a queue and its siding, so each has one home wherever it is. */
export function sidingOf(queue: Place): Destination {
  return `queue://Siding.${queue.slice('queue://'.length)}`;
}

export function homeOf(place: Place): Place {
  return place.replace('queue://Siding.', 'queue://');
}

/** Patterns here have their one wildcard at the end. */
export function matches(pattern: string, name: string) {
  return pattern === name || (/[*>]$/.test(pattern) && name.startsWith(pattern.slice(0, -1)));
}

export function targetsOf(names: readonly Destination[], isRed: boolean) {
  const targets = names.flatMap((name): Destination[] => {
    if (name === FORWARDER) return isRed ? [QUEUES[0], QUEUES[1], TOPICS[0]] : [QUEUES[0], TOPICS[0]];
    return name === VIRTUAL_TOPIC ? [name, STANDING_QUEUE] : [name];
  });
  return [...new Set(targets)];
}
