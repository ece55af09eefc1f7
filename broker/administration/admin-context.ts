import { REGISTRY } from '../../actors/registry/registry-mail.js';
import type { Route } from '../../actors/routing/route.js';
import type { Destination } from '../../model/destination/destination.js';
import { missingDestinationError } from '../../model/errors.js';
import type { Settings, UsageLimits } from '../../model/settings/settings.js';
import type { AdminChannel } from '../../workers/ipc/admin-channel.js';

/** The parts of a running broker that admin operations need. */
export interface AdminContext {
  readonly settings: Settings;
  readonly limits: UsageLimits;
  readonly startedAt: number;
  /** Each operation uses one channel throughout, because addresses are valid for only one run of the shards. */
  readonly channel: () => AdminChannel;
  readonly sleep: (milliseconds: number) => Promise<unknown>;
}

export async function locateDestination(channel: AdminChannel, destination: Destination): Promise<Route> {
  const route = await channel.ask(REGISTRY, { kind: 'locate', destination });
  if (route === null) throw missingDestinationError(destination);
  return route;
}
