import type { Administration } from '../model/admin/administration.js';
import type { DestinationView } from '../model/admin/views.js';

type Views = Promise<Iterable<DestinationView>>;

interface SharedListing {
  /** Settles when the latest listing has ended, well or not. */
  ended: Promise<unknown>;
  next: Views | null;
}

const sharedListings = new WeakMap<Administration, SharedListing>();

/**
 * Listing every destination is work for every shard, so however many ask, one listing runs at a time. Those who come
 * during one share the next, and so see all that they did before they asked.
 */
export function allDestinations(administration: Administration): Views {
  const listing = sharedListings.get(administration) ?? { ended: Promise.resolve(), next: null };
  sharedListings.set(administration, listing);
  if (listing.next !== null) return listing.next;
  const next = listing.ended.then(() => {
    listing.next = null;
    return administration.destinations();
  });
  listing.next = next;
  // The views are not kept.
  listing.ended = next.then(
    () => {},
    () => {},
  );
  return next;
}
