import { destinationOf, nameOf, type Destination } from '../../model/destination.js';
import { NameTree } from '../../model/name-tree.js';
import type { VirtualTopic } from '../../model/routing-settings.js';
import { covers, isPattern, overlaps, segmentsOf } from '../../model/wildcard.js';
import type { Reach } from '../system/mail.js';

/** The queues that exist and whose names make them consumers of virtual topics. */
export class VirtualQueues {
  private readonly queues = new NameTree<Destination>();
  /** For each virtual topic, a pattern that all its queues match. */
  private readonly families: readonly Destination[];

  constructor(private readonly virtualTopics: readonly VirtualTopic[]) {
    this.families = virtualTopics.map(({ prefix }) => destinationOf('queue', `${wholeSegmentsOf(prefix)}>`));
  }

  /** These two return whether the destination is of any concern here. */
  add(destination: Destination): boolean {
    const belongs = this.belongs(destination);
    if (belongs) this.queues.add(destination, destination);
    return belongs;
  }

  remove(destination: Destination): boolean {
    const belongs = this.belongs(destination);
    if (belongs) this.queues.remove(destination, destination);
    return belongs;
  }

  fedBy(topic: Destination): { destination: Destination; reach: Reach }[] {
    return this.virtualTopics
      .filter(({ name }) => covers(name, topic))
      .flatMap((virtualTopic) => {
        const reach = virtualTopic.selectorAware ? 'selected' : 'all';
        const queues = this.withoutDoubles(this.queues.find(queuesOf(virtualTopic, topic)));
        return queues.map((destination) => ({ destination, reach }));
      });
  }

  /** Such as `Consumer.billing.VirtualTopic.>`: it names one consumer, and has wildcards in the topic's part alone. */
  isConsumerPattern(pattern: Destination): boolean {
    return this.virtualTopics.some((virtualTopic) => {
      const prefixLength = virtualTopic.prefix.split('.').length - 1;
      const consumer = destinationOf('queue', segmentsOf(pattern).slice(0, prefixLength).join('.'));
      return prefixLength > 0 && !isPattern(consumer) && overlaps(queuesOf(virtualTopic, virtualTopic.name), pattern);
    });
  }

  /** The consumer of a pattern also reads each queue that it covers, and would get a message from both. */
  private withoutDoubles(queues: readonly Destination[]): Destination[] {
    const fed = new Set(queues);
    const isDoubled = (pattern: Destination): boolean =>
      this.queues.find(pattern).some((other) => fed.has(other) && covers(pattern, other) && !covers(other, pattern));
    return queues.filter((queue) => !isPattern(queue) || !isDoubled(queue));
  }

  private belongs(destination: Destination): boolean {
    return this.families.some((family) => covers(family, destination));
  }
}

function queuesOf({ prefix, postfix }: VirtualTopic, topic: Destination): Destination {
  return destinationOf('queue', prefix + nameOf(topic) + postfix);
}

function wholeSegmentsOf(prefix: string): string {
  return prefix.slice(0, prefix.lastIndexOf('.') + 1);
}
