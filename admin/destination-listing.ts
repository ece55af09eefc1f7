import type { Administration } from '../model/admin/administration.js';
import type { DestinationView } from '../model/admin/views.js';

type Views = Promise<Iterable<DestinationView>>;

interface SharedListing {
  /** Settles when the latest listing has succeeded or failed. */
  ended: Promise<unknown>;
  next: Views | null;
}

const sharedListings = new WeakMap<Administration, SharedListing>();

/**
 * Lists all destinations. That is work for every shard, so only one listing runs at a time. Callers that arrive during
 * a listing share the next, so each sees the changes that it made before calling.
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
  // Drop the result, so that the views can be garbage collected.
  listing.ended = next.then(
    () => {},
    () => {},
  );
  return next;
}
