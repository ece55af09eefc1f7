import type { CommandOf } from '../client.js';
import type { Context } from '../system/context.js';
import type { Route } from '../system/mail.js';
import { Presence } from './presence.js';

/** The producers that a client has declared. A send needs none; they matter to advisories, statistics and inactivity. */
export class Producers {
  private readonly presences = new Map<string, Presence>();

  constructor(private readonly context: Context) {}

  add({ id, destinations, windowSize }: CommandOf<'addProducer'>, routes: readonly Route[]): void {
    if (this.presences.has(id)) return;
    const presence = new Presence(this.context, routes);
    this.presences.set(id, presence);
    for (const tally of presence.tallies) tally.producers++;
    if (destinations.length > 0 || this.context.settings.anonymousProducerAdvisorySupport) {
      presence.announce({ about: 'producer', id, destinations, windowSize });
    }
  }

  remove(id: string): void {
    const presence = this.presences.get(id);
    if (presence === undefined) return;
    this.presences.delete(id);
    for (const tally of presence.tallies) tally.producers--;
    presence.end();
  }

  removeAll(): void {
    for (const id of this.presences.keys()) this.remove(id);
  }
}
