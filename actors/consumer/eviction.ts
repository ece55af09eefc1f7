import type { EvictionStrategy, PendingLimitStrategy } from '../../model/settings.js';
import type { Pending, PendingMessages } from './pending-messages.js';

/** How many messages may wait beyond a subscriber's prefetch. The subscriber's `own` limit can only lower it. */
export function pendingLimitFor(strategy: PendingLimitStrategy | null, prefetch: number, own: number): number {
  if (strategy === null) return Infinity;
  const configured = strategy.kind === 'constant' ? strategy.limit : Math.floor(prefetch * strategy.multiplier);
  return Math.min(configured < 0 ? Infinity : configured, own > 0 ? own : Infinity);
}

/** Chooses at least one of the pending messages, of which there must be some. */
export function victimsOf(pending: PendingMessages, strategy: EvictionStrategy): Pending[] {
  if (strategy.kind === 'uniqueProperty') {
    const superseded = supersededAmong(pending.all(), strategy.propertyName);
    if (superseded.length > 0) return superseded;
  }
  const victim = strategy.kind === 'lowestPriority' ? pending.leastUrgent() : pending.oldest();
  return victim ? [victim] : [];
}

/** All but the latest for each value of the property; none if no message has it. */
function supersededAmong(all: readonly Pending[], property: string): Pending[] {
  const latest = new Map<unknown, Pending>();
  for (const candidate of all) {
    const value = candidate.message.properties.get(property)?.value ?? null;
    if (value === null) continue;
    const rival = latest.get(value);
    if (!rival || rival.message.envelope.timestamp <= candidate.message.envelope.timestamp)
      latest.set(value, candidate);
  }
  const kept = new Set(latest.values());
  return kept.size === 0 ? [] : all.filter((candidate) => !kept.has(candidate));
}
