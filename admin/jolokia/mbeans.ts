import { DESTINATION_KINDS, destinationOf } from '../../model/destination/destination.js';
import type { DestinationView } from '../../model/admin/views.js';
import { BROKER, DESTINATION, HEALTH, SUBSCRIPTION, type Attributes } from './attributes.js';
import { brokerKeys, DESTINATION_TYPES, destinationKeys, subscriptionKeys } from './mbean-names.js';
import type { KeyProperties, ObjectNamePattern } from './object-name.js';
import type { BrokerSnapshot } from './broker-snapshot.js';

export interface MBean {
  readonly keys: KeyProperties;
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
export async function findMBeans(
  pattern: ObjectNamePattern,
  snapshot: BrokerSnapshot,
): Promise<Iterable<MBean | null>> {
  function* among<Subject>(
    subjects: Iterable<Subject>,
    keysOf: (subject: Subject, snapshot: BrokerSnapshot) => KeyProperties,
    attributes: Attributes<Subject>,
  ): Iterable<MBean | null> {
    const attributeNames = Object.keys(attributes);
    for (const subject of subjects) {
      const keys = keysOf(subject, snapshot);
      yield pattern.matches(keys)
        ? { keys, attributeNames, read: (name) => attributes[name]?.(subject, snapshot) }
        : null;
    }
  }
  const own = brokerKeys(snapshot);
  const destinations = pattern.canMatchKeys(DESTINATION_KEYS) ? await candidates(pattern, snapshot) : [];
  const subscriptions = pattern.canMatchKeys(SUBSCRIPTION_KEYS) ? await snapshot.subscriptions() : [];
  function* all(): Iterable<MBean | null> {
    if (pattern.canMatchKeys(BROKER_KEYS)) yield* among([null], () => own, BROKER);
    if (pattern.canMatchKeys(HEALTH_KEYS)) yield* among([null], () => ({ ...own, service: 'Health' }), HEALTH);
    yield* among(destinations, destinationKeys, DESTINATION);
    yield* among(subscriptions, subscriptionKeys, SUBSCRIPTION);
  }
  return all();
}

/** A scaler asks for one queue again and again, which should cost the same however many there are. */
async function candidates(
  { keys, isPattern }: ObjectNamePattern,
  snapshot: BrokerSnapshot,
): Promise<Iterable<DestinationView>> {
  if (isPattern) return snapshot.destinations();
  const { destinationType, destinationName = '' } = keys;
  const kind = DESTINATION_KINDS.find((one) => DESTINATION_TYPES[one] === destinationType);
  if (kind === undefined) return [];
  const namesake = await snapshot.destination(destinationOf(kind, destinationName));
  if (namesake !== null) return [namesake];
  const mayBeEncoded = /[_&]/.test(destinationName);
  return mayBeEncoded ? snapshot.destinations() : [];
}
