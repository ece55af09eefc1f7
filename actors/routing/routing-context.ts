import type { Destination } from '../../model/destination/destination.js';
import type { Context } from '../system/context.js';
import type { Forwarding } from './forwarding.js';
import type { Route } from './route.js';

/** For code that finds destinations by name. */
export interface RoutingContext extends Context {
  /** This shard's copy of the routing table. */
  readonly routes: ReadonlyMap<Destination, Route>;
  readonly forwarding: Forwarding;
}
