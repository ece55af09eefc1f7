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

/**
 * Gives each MBean that could match, or null for one that does not, as it is read. The broker is asked only for the sorts
 * that the pattern fits.
 */
export async function findBeans(pattern: NamePattern, snapshot: Snapshot): Promise<Iterable<Bean | null>> {
  function* among<Subject>(
    subjects: Iterable<Subject>,
    keysOf: (subject: Subject, snapshot: Snapshot) => Keys,
    attributes: Attributes<Subject>,
  ): Iterable<Bean | null> {
    const attributeNames = Object.keys(attributes);
    for (const subject of subjects) {
      const keys = keysOf(subject, snapshot);
      yield pattern.matches(keys)
        ? { keys, attributeNames, read: (name) => attributes[name]?.(subject, snapshot) }
        : null;
    }
  }
  const own = brokerKeys(snapshot);
  const destinations = pattern.fits(DESTINATION_KEYS) ? await candidates(pattern, snapshot) : [];
  const subscriptions = pattern.fits(SUBSCRIPTION_KEYS) ? await snapshot.subscriptions() : [];
  function* all(): Iterable<Bean | null> {
    if (pattern.fits(BROKER_KEYS)) yield* among([null], () => own, BROKER);
    if (pattern.fits(HEALTH_KEYS)) yield* among([null], () => ({ ...own, service: 'Health' }), HEALTH);
    yield* among(destinations, destinationKeys, DESTINATION);
    yield* among(subscriptions, subscriptionKeys, SUBSCRIPTION);
  }
  return all();
}

/** A scaler asks for one queue again and again, which should cost the same however many there are. */
async function candidates({ keys, isPattern }: NamePattern, snapshot: Snapshot): Promise<Iterable<DestinationView>> {
  if (isPattern) return snapshot.destinations();
  const { destinationType, destinationName = '' } = keys;
  const kind = DESTINATION_KINDS.find((one) => DESTINATION_TYPES[one] === destinationType);
  if (kind === undefined) return [];
  const namesake = await snapshot.destination(destinationOf(kind, destinationName));
  if (namesake !== null) return [namesake];
  const mayBeEncoded = /[_&]/.test(destinationName);
  return mayBeEncoded ? snapshot.destinations() : [];
}
