// The names under which ActiveMQ registers its MBeans.
import { kindOf, nameOf, type DestinationKind } from '../../model/destination.js';
import type { DestinationView, SubscriptionView } from '../../model/views.js';
import { encodePart, type Keys } from './object-name.js';
import type { Snapshot } from './snapshot.js';

export const DESTINATION_TYPES: Readonly<Record<DestinationKind, string>> = {
  queue: 'Queue',
  topic: 'Topic',
  'temp-queue': 'TempQueue',
  'temp-topic': 'TempTopic',
};

export function brokerKeys({ host }: Snapshot): Keys {
  return { type: 'Broker', brokerName: encodePart(host.settings.brokerName) };
}

export function destinationKeys({ kind, name }: Pick<DestinationView, 'kind' | 'name'>, snapshot: Snapshot): Keys {
  return { ...brokerKeys(snapshot), destinationType: DESTINATION_TYPES[kind], destinationName: encodePart(name) };
}

export function subscriptionKeys(view: SubscriptionView, snapshot: Snapshot): Keys {
  const { clientId, durableName, consumerId } = view;
  return {
    ...destinationKeys(targetOf(view), snapshot),
    endpoint: 'Consumer',
    clientId: encodePart(clientId),
    consumerId: encodePart(durableName === null ? (consumerId ?? '') : `Durable(${clientId}:${durableName})`),
  };
}

/** A subscription is filed under what it asked for, be that a pattern or a composite. */
export function targetOf({ destinations }: SubscriptionView): Pick<DestinationView, 'kind' | 'name'> {
  return { kind: kindOf(destinations[0] ?? 'queue://'), name: destinations.map(nameOf).join(',') };
}
