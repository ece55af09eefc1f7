import { DESTINATION_KINDS, destinationOf } from '../../model/destination.js';
import type { DestinationView } from '../../model/views.js';
import { BROKER, DESTINATION, HEALTH, SUBSCRIPTION, type Attributes } from './attributes.js';
import { brokerKeys, DESTINATION_TYPES, destinationKeys, subscriptionKeys } from './names.js';
import type { Keys, NamePattern } from './object-name.js';
import type { Snapshot } from './snapshot.js';

export interface Bean {
  readonly keys: Keys;
  readonly attributeNames: readonly string[];
  /** A value, or a promise of one. */
  read(attribute: string): unknown;
}

const BROKER_KEYS = ['type', 'brokerName'];
const HEALTH_KEYS = [...BROKER_KEYS, 'service'];
const DESTINATION_KEYS = [...BROKER_KEYS, 'destinationType', 'destinationName'];
const SUBSCRIPTION_KEYS = [...DESTINATION_KEYS, 'endpoint', 'clientId', 'consumerId'];

/** The broker is asked only for the sorts of MBean that the pattern could match. */
export async function findBeans(pattern: NamePattern, snapshot: Snapshot): Promise<Bean[]> {
  function among<Subject>(
    subjects: readonly Subject[],
    keysOf: (subject: Subject, snapshot: Snapshot) => Keys,
    attributes: Attributes<Subject>,
  ): Bean[] {
    const attributeNames = Object.keys(attributes);
    return subjects.flatMap((subject) => {
      const keys = keysOf(subject, snapshot);
      if (!pattern.matches(keys)) return [];
      return { keys, attributeNames, read: (name) => attributes[name]?.(subject, snapshot) };
    });
  }
  const own = brokerKeys(snapshot);
  return [
    pattern.fits(BROKER_KEYS) ? among([null], () => own, BROKER) : [],
    pattern.fits(HEALTH_KEYS) ? among([null], () => ({ ...own, service: 'Health' }), HEALTH) : [],
    pattern.fits(DESTINATION_KEYS) ? among(await candidates(pattern, snapshot), destinationKeys, DESTINATION) : [],
    pattern.fits(SUBSCRIPTION_KEYS) ? among(await snapshot.subscriptions(), subscriptionKeys, SUBSCRIPTION) : [],
  ].flat();
}

/** A scaler asks for one queue again and again, which should cost the same however many there are. */
async function candidates({ keys, isPattern }: NamePattern, snapshot: Snapshot): Promise<readonly DestinationView[]> {
  if (isPattern) return snapshot.destinations();
  const { destinationType, destinationName = '' } = keys;
  const kind = DESTINATION_KINDS.find((one) => DESTINATION_TYPES[one] === destinationType);
  if (kind === undefined) return [];
  const namesake = await snapshot.destination(destinationOf(kind, destinationName));
  if (namesake !== null) return [namesake];
  const mayBeEncoded = /[_&]/.test(destinationName);
  return mayBeEncoded ? snapshot.destinations() : [];
}
