import { decodeProperties } from '../../model/message/properties.js';
import type { ConnectionSettings } from '../options/settings.js';
import type { Delivery } from './delivery.js';

type Policy = ConnectionSettings['redeliveryPolicy'];

export function isRedeliveryExhausted({ maximumRedeliveries }: Policy, redeliveries: number): boolean {
  return maximumRedeliveries >= 0 && redeliveries >= maximumRedeliveries;
}

/**
 * Checks an arriving message. Messages that the broker's own policy redelivers have a `redeliveryDelay` property, and
 * are exempt.
 */
export function failsPreDispatchCheck(policy: Policy, { redeliveries, wire }: Delivery): boolean {
  if (!policy.preDispatchCheck || !isRedeliveryExhausted(policy, redeliveries - 1)) return false;
  return !decodeProperties(wire.properties).has('redeliveryDelay');
}

/** The delay before the next redelivery of a message that has been redelivered `redeliveries` times. */
export function redeliveryDelayOf(policy: Policy, redeliveries: number): number {
  const spread = policy.useCollisionAvoidance ? policy.collisionAvoidancePercent / 100 : 0;
  return Math.round(plainDelayOf(policy, redeliveries) * (1 + spread * (2 * Math.random() - 1)));
}

function plainDelayOf(policy: Policy, redeliveries: number): number {
  const { initialRedeliveryDelay: initial, redeliveryDelay, backOffMultiplier, maximumRedeliveryDelay } = policy;
  if (redeliveries === 0) return initial;
  if (!policy.useExponentialBackOff) return redeliveryDelay;
  // As in Java, each delay is a multiple of the one before, unless that was 0.
  const second = initial > 0 ? initial * backOffMultiplier : redeliveryDelay;
  const grown = second && second * backOffMultiplier ** (redeliveries - 1);
  return maximumRedeliveryDelay < 0 ? grown : Math.min(grown, maximumRedeliveryDelay);
}
