import { policyFor } from '../../model/settings/policy-map.js';
import type { Route } from '../routing/route.js';
import type { Actor } from '../system/actor.js';
import type { Done } from '../system/done.js';
import { DELETION_COST, type DestinationManager } from './destination-manager.js';

/** Removes the destinations that have had no message, consumer or producer for as long as their policy says. */
export class InactiveDestinationSweeper {
  /** When each destination was first found idle, if every sweep since has found it idle too. */
  private readonly idleSince = new WeakMap<Route, number>();

  constructor(
    private readonly registry: Actor,
    private readonly destinations: DestinationManager,
  ) {}

  sweepLater(): void {
    const { context } = this.registry;
    const { schedulePeriodForDestinationPurge: period, destinations: permanent } = context.settings;
    if (period <= 0) return;
    context.after(period, () => {
      const exempt = new Set(permanent);
      context.pacer.gather(
        this.destinations.all(),
        (route, reviewed) =>
          route.owner === null && !exempt.has(route.destination) ? this.review(route, reviewed) : reviewed(null),
        () => this.sweepLater(),
        { cost: DELETION_COST },
      );
    });
  }

  private review(route: Route, done: Done): void {
    const { context } = this.registry;
    const { destination } = route;
    const { gcInactiveDestinations, inactiveTimeoutBeforeGC } = policyFor(context.settings, destination);
    if (!gcInactiveDestinations) return done(null);
    this.registry.ask(route.address, { kind: 'isIdle' }, (outcome) => {
      if (outcome.failure !== null || !outcome.value) {
        this.idleSince.delete(route);
        return done(null);
      }
      const since = this.idleSince.get(route) ?? context.now();
      const deadline = context.now() - inactiveTimeoutBeforeGC;
      this.idleSince.set(route, since);
      if (since > deadline) return done(null);
      this.destinations.deleteIfUnused(route, deadline, (failure) => {
        if (failure === null) context.log('info', 'Removed an inactive destination', { destination });
        done(null);
      });
    });
  }
}
