import type { Administration } from '../model/administration.js';
import type { DestinationView } from '../model/views.js';

type Views = Promise<Iterable<DestinationView>>;

interface Census {
  /** Settles when the latest listing has ended, well or not. */
  ended: Promise<unknown>;
  next: Views | null;
}

const censuses = new WeakMap<Administration, Census>();

/**
 * Listing every destination is work for every shard, so however many ask, one listing runs at a time. Those who come
 * during one share the next, and so see all that they did before they asked.
 */
export function allDestinations(administration: Administration): Views {
  const census = censuses.get(administration) ?? { ended: Promise.resolve(), next: null };
  censuses.set(administration, census);
  if (census.next !== null) return census.next;
  const next = census.ended.then(() => {
    census.next = null;
    return administration.destinations();
  });
  census.next = next;
  // The views are not kept.
  census.ended = next.then(
    () => {},
    () => {},
  );
  return next;
}
