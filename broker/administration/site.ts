import { REGISTRY, type Address } from '../../actors/system/address.js';
import type { Destination } from '../../model/destination.js';
import { noSuch } from '../../model/errors.js';
import type { Settings, UsageLimits } from '../../model/settings.js';
import type { Line } from '../../workers/line.js';

/** The broker that is administered. */
export interface Site {
  readonly settings: Settings;
  readonly limits: UsageLimits;
  readonly startedAt: number;
  /** Each operation keeps to one line. */
  readonly line: () => Line;
  readonly sleep: (milliseconds: number) => Promise<unknown>;
}

export async function addressOf(line: Line, destination: Destination): Promise<Address> {
  const route = await line.ask(REGISTRY, { kind: 'locate', destination });
  if (route === null) throw noSuch(destination);
  return route.address;
}
