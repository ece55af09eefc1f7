import { destinationOf, nameOf, type Destination } from '../../model/destination/destination.js';
import { NameTree } from '../../model/destination/name-tree.js';
import { covers, isPattern, ANY_SEGMENT, overlaps, segmentsOf, ANY_SUFFIX } from '../../model/destination/wildcard.js';
import type { VirtualTopic } from '../../model/settings/routing-settings.js';
import type { DeliveryScope } from '../destination/enqueue-mail.js';

/** The queues that exist and whose names make them consumers of virtual topics. */
export class VirtualQueues {
  private readonly queues = new NameTree<Destination>();
  /** For each virtual topic, a pattern that all its queues match. */
  private readonly queuePatterns: readonly Destination[];

  constructor(private readonly virtualTopics: readonly VirtualTopic[]) {
    this.queuePatterns = virtualTopics.map(({ prefix }) => destinationOf('queue', `${wholeSegmentsOf(prefix)}>`));
  }

  /** `add` and `remove` return whether the destination is a consumer queue of a virtual topic. */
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

  queuesFor(topic: Destination): { destination: Destination; deliveryScope: DeliveryScope }[] {
    return this.virtualTopics
      .filter(({ name }) => covers(name, topic))
      .flatMap((virtualTopic) => {
        const deliveryScope = virtualTopic.selectorAware ? 'selected' : 'all';
        const queues = this.queues.find(queuesOf(virtualTopic, topic));
        return queues.map((destination) => ({ destination, deliveryScope }));
      });
  }

  /** True for `Consumer.billing.VirtualTopic.>` or `Consumer.>`. As on ActiveMQ, a bare `>` lacks the needed prefix. */
  isConsumerPattern(pattern: Destination): boolean {
    return this.virtualTopics.some((virtualTopic) => {
      const prefix = virtualTopic.prefix.split('.').slice(0, -1);
      const segments = segmentsOf(pattern);
      const isSpelledOut = (segment: string, index: number): boolean =>
        index < segments.length && (segments[index] !== ANY_SUFFIX || (index > 0 && segment === ANY_SEGMENT));
      return (
        prefix.length > 0 && prefix.every(isSpelledOut) && overlaps(queuesOf(virtualTopic, virtualTopic.name), pattern)
      );
    });
  }

  private belongs(destination: Destination): boolean {
    if (this.queuePatterns.some((pattern) => covers(pattern, destination))) return true;
    return isPattern(destination) && this.isConsumerPattern(destination);
  }
}

function queuesOf({ prefix, postfix }: VirtualTopic, topic: Destination): Destination {
  return destinationOf('queue', prefix + nameOf(topic) + postfix);
}

function wholeSegmentsOf(prefix: string): string {
  return prefix.slice(0, prefix.lastIndexOf('.') + 1);
}
