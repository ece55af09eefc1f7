import type { EvictionStrategy, PendingLimitStrategy } from '../../model/settings/settings.js';
import type { Backlog } from '../backlog/backlog.js';
import type { Entry } from '../backlog/entry.js';

/** How many messages may wait beyond a subscriber's prefetch. The subscriber's `own` limit can only lower it. */
export function pendingLimitFor(strategy: PendingLimitStrategy | null, prefetch: number, own: number): number {
  if (strategy === null) return Infinity;
  const configured = strategy.kind === 'constant' ? strategy.limit : Math.floor(prefetch * strategy.multiplier);
  return Math.min(configured < 0 ? Infinity : configured, own > 0 ? own : Infinity);
}

/** Chooses at least one message to evict. `heads` has the oldest message of each priority, highest first. */
export function selectForEviction(backlog: Backlog, heads: readonly Entry[], strategy: EvictionStrategy): Entry[] {
  if (strategy.kind === 'uniqueProperty') {
    const superseded = supersededAmong(backlog.transient(), strategy.propertyName);
    if (superseded.length > 0) return superseded;
  }
  const victim = strategy.kind === 'lowestPriority' ? heads.at(-1) : oldestOf(heads);
  return victim ? [victim] : [];
}

export function oldestOf(heads: readonly Entry[]): Entry | undefined {
  let oldest: Entry | undefined;
  for (const head of heads) if (oldest === undefined || head.serial < oldest.serial) oldest = head;
  return oldest;
}

/** Returns all entries but the latest for each value of the property, or none if no message has the property. */
function supersededAmong(all: readonly Entry[], property: string): Entry[] {
  const latest = new Map<unknown, Entry>();
  for (const candidate of all) {
    const value = candidate.message.properties.get(property)?.value ?? null;
    if (value === null) continue;
    const previous = latest.get(value);
    if (!previous || previous.message.envelope.timestamp <= candidate.message.envelope.timestamp)
      latest.set(value, candidate);
  }
  const kept = new Set(latest.values());
  return kept.size === 0 ? [] : all.filter((candidate) => !kept.has(candidate));
}
