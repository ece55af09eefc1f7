import { isTemporary, type Destination } from '../../model/destination/destination.js';
import { missingDestinationError } from '../../model/errors.js';
import type { ClientCommand } from '../client.js';
import { REGISTRY } from '../registry/registry-mail.js';
import type { Route } from '../routing/route.js';
import { gather } from '../system/done.js';
import type { RequestBody } from '../system/mail.js';
import type { CommandHost } from './command-host.js';

/** A connection that creates more destinations than this is probably setting them up for clients on any shard. */
const MAX_LOCAL_DESTINATIONS = 4;

/**
 * Returns the routes of the destinations, or null if some must be created first. In that case the command runs again
 * afterwards, before any other. The client needs the right to create them, unless the `broker` chose them.
 */
export function resolveRoutes(
  host: CommandHost,
  command: ClientCommand,
  destinations: readonly Destination[],
  chosenBy: 'client' | 'broker',
): Route[] | null {
  const { routes, settings } = host.context;
  const missing = destinations.filter((destination) => !routes.has(destination));
  if (missing.length === 0) return destinations.flatMap((destination) => routes.get(destination) ?? []);
  const deleted = missing.find(isTemporary);
  const mayCreateTemporaries = command.kind !== 'addConsumer' && settings.allowTempAutoCreationOnSend;
  if (deleted !== undefined && !mayCreateTemporaries) {
    throw missingDestinationError(deleted);
  }
  // A route may be only suspended, so the registry decides whether this request really creates a destination.
  const creation = (destination: Destination): RequestBody<'create'> => ({
    ...createDestinationRequest(host, destination),
    refusal: chosenBy === 'client' ? host.rights.denialOf('admin', destination) : null,
  });
  host.retryAfter(command, (done) =>
    gather(missing, (destination, created) => host.request(REGISTRY, creation(destination), created), done),
  );
  return null;
}

export function createDestinationRequest(host: CommandHost, destination: Destination): RequestBody<'create'> {
  const prefersLocalShard = !isTemporary(destination) && host.destinationsRequested++ < MAX_LOCAL_DESTINATIONS;
  const creator = { id: host.identity.connectionId, shard: host.context.shard, prefersLocalShard };
  return { kind: 'create', destination, creator };
}
