import type { Destination } from '../destination/destination.js';
import { covers } from '../destination/wildcard.js';
import type { Policy, Settings } from './settings.js';

export function policyFor(settings: Settings, destination: Destination): Policy {
  return entryFor(settings.policyEntries, destination)?.policy ?? settings.defaultPolicy;
}

/** Entries are not merged. The narrowest matching entry applies, and a tie goes to the pattern that sorts first. */
export function entryFor<Entry extends { readonly destination: Destination }>(
  entries: readonly Entry[],
  destination: Destination,
): Entry | undefined {
  const matching = entries.filter((entry) => covers(entry.destination, destination));
  const narrowest = matching.filter(
    (entry) => !matching.some((other) => isStrictlyNarrower(other.destination, entry.destination)),
  );
  narrowest.sort((a, b) => (a.destination < b.destination ? -1 : 1));
  return narrowest[0];
}

function isStrictlyNarrower(pattern: Destination, than: Destination): boolean {
  return covers(than, pattern) && !covers(pattern, than);
}
