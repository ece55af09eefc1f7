import { destinationOf, isQueue, nameOf, type Destination } from '../../model/destination.js';
import { Message } from '../../model/message.js';
import { encodePrimitiveMap } from '../../model/primitives.js';
import type { DeadLetterStrategy } from '../../model/settings.js';

/** Why a message is given up. */
export interface Death {
  readonly reason: 'expired' | 'poisoned' | 'evicted';
  readonly cause: string;
}

export const EXPIRED: Death = { reason: 'expired', cause: 'Message Expired before it could be consumed' };

const CAUSE_PROPERTY = 'dlqDeliveryFailureCause';

/**
 * The copy that goes to a dead letter destination, or null if the strategy drops the message.
 * `subscription` is `<client id>:<name>` if it was a durable subscription's.
 */
export function deadLetterOf(
  message: Message,
  death: Death,
  strategy: DeadLetterStrategy,
  subscription: string | null,
  now: number,
): Message | null {
  if (strategy.kind === 'discarding') return null;
  if (!message.persistent && !strategy.processNonPersistent) return null;
  if (death.reason === 'expired' && !strategy.processExpired) return null;
  const { envelope } = message;
  const destination = targetOf(envelope.destination, strategy, subscription);
  if (destination === envelope.destination || isInIndividualPlace(message, strategy)) return null;

  const properties = new Map(message.properties);
  properties.set(CAUSE_PROPERTY, { type: 'string', value: death.cause });
  properties.set('originalExpiration', { type: 'long', value: BigInt(envelope.expiration) });
  if (!envelope.persistent) properties.set('originalDeliveryMode', { type: 'string', value: 'NON_PERSISTENT' });
  return Message.of({
    ...envelope,
    destination,
    persistent: true,
    expiration: strategy.expiration > 0 ? now + strategy.expiration : 0,
    properties: encodePrimitiveMap(properties),
    headers: { ...envelope.headers, originalDestination: envelope.destination, earlierDeliveries: 0 },
  });
}

/** Such a letter would get a longer name each time it died, and make destinations without end. */
function isInIndividualPlace(message: Message, strategy: DeadLetterStrategy): boolean {
  if (strategy.kind !== 'individual' || !message.properties.has(CAUSE_PROPERTY)) return false;
  const name = nameOf(message.envelope.destination);
  const liesBetween = (prefix: string, suffix: string): boolean =>
    prefix + suffix !== '' && name.startsWith(prefix) && name.endsWith(suffix);
  return (
    liesBetween(strategy.queuePrefix, strategy.queueSuffix) || liesBetween(strategy.topicPrefix, strategy.topicSuffix)
  );
}

function targetOf(
  origin: Destination,
  strategy: Exclude<DeadLetterStrategy, { kind: 'discarding' }>,
  subscription: string | null,
): Destination {
  if (strategy.kind === 'shared') return strategy.deadLetterQueue;
  if (isQueue(origin)) {
    const name = strategy.queuePrefix + nameOf(origin) + strategy.queueSuffix;
    return destinationOf(strategy.useQueueForQueueMessages ? 'queue' : 'topic', name);
  }
  const owner = strategy.destinationPerDurableSubscriber && subscription !== null ? `.${subscription}` : '';
  const name = strategy.topicPrefix + nameOf(origin) + owner + strategy.topicSuffix;
  return destinationOf(strategy.useQueueForTopicMessages ? 'queue' : 'topic', name);
}
