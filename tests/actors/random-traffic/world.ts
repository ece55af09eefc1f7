import type { Destination } from '../../../model/destination.js';
import type { Rig } from '../rig.js';
import { Model, type Sent } from './model.js';
import type { Reader } from './reader.js';

export const QUEUES: Destination[] = ['queue://Q.a', 'queue://Q.b', 'queue://Q.ranked'];
export const TOPICS: Destination[] = ['topic://T.a', 'topic://T.b'];
export const DEAD_LETTERS: Destination = 'queue://ActiveMQ.DLQ';
/** These are deleted at any moment, so nothing is promised of their messages. */
export const FLEETING: Destination[] = ['queue://X.a', 'topic://X.b', 'temp-queue://X.c', 'temp-topic://X.d'];
export const RED = "colour = 'red'";

/** One for each user, whose client id is the subscription's name too. */
export const DURABLES: { name: string; topics: Destination; selector: string | null }[] = [
  { name: 'ann', topics: 'topic://T.a', selector: null },
  { name: 'bob', topics: 'topic://T.*', selector: RED },
  { name: 'cy', topics: 'topic://T.*', selector: null },
];

export function isTracked(destination: string) {
  return !destination.includes('://X.');
}

/** Enough for the patterns used here, which all end in their wildcard. */
export function matches(pattern: string, destination: string) {
  return /[*>]$/.test(pattern) ? destination.startsWith(pattern.slice(0, -1)) : pattern === destination;
}

/** What the users of one run share. */
export class World {
  readonly model = new Model();
  readonly sent = new Map<string, Sent>();
  /** Since the last restart. */
  readers: Reader[] = [];
  readonly unanswered = new Set<object>();
  hasStoreFailed = false;

  constructor(public rig: Rig) {}

  oneIn(count: number) {
    return this.rig.random(count) === 0;
  }

  pick<Item>(items: readonly Item[]) {
    const item = items[this.rig.random(items.length)];
    if (item === undefined) throw new Error('there is nothing to pick');
    return item;
  }

  record(sent: Sent) {
    const { text, destination, isRed } = sent;
    if (!isTracked(destination)) return;
    this.sent.set(`${text} to ${destination}`, sent);
    if (destination.startsWith('queue')) this.model.expect(destination, sent);
    for (const { name, topics, selector } of DURABLES) {
      if (matches(topics, destination) && (isRed || selector === null))
        this.model.expect(`${name} of ${destination}`, sent);
    }
  }
}
