import { isTemporary, type Destination } from '../../model/destination/destination.js';
import { missingDestinationError } from '../../model/errors.js';
import type { ClientCommand } from '../client.js';
import type { RequestBody } from '../system/mail.js';
import type { CommandHost } from './command-host.js';
import { REGISTRY } from '../registry/registry-mail.js';
import type { Route } from '../routing/route.js';
import { gather } from '../system/done.js';

/** A connection that makes more than these is likely to be setting them up for others, who may be on any shard. */
const MAX_LOCAL_DESTINATIONS = 4;

/**
 * Returns null if some have to be created first; the command is then run again, before any other.
 * The client needs the right to create them, unless it is the `broker` that has chosen them.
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
  // A route may be missing only for the moment, so it is the registry that knows whether this is a creation.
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
